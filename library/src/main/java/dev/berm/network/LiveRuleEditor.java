package dev.berm.network;

import dev.berm.BermException;
import dev.berm.config.NetworkSettings;
import dev.berm.config.SavedApprovals;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.Json;
import java.util.List;
import java.util.Optional;

/** What the user can do to the network of a live run. Each step is logged before it is taken. */
public record LiveRuleEditor(SandboxNetwork network, SavedApprovals saved) {
  /** What a change did at once: the questions that it settled, the connections that it closed. */
  public record Effect(int settled, int closed) {}

  public List<ApprovalRequest> questions() {
    return network.approvals.list();
  }

  /** Returns what was asked about. */
  public synchronized Endpoint answer(int question, ApprovalAnswer answer) {
    return network.approvals.answer(question, answer, saved::add);
  }

  /** The file in which an answer of "always" is saved. */
  public String savedIn() {
    return saved.name();
  }

  private HostPattern grantable(String text) {
    HostPattern pattern = parse(text);
    NetworkSettings.requireGrantable(network.currentRules(), pattern, Optional.of(pattern));
    network.requireListenerFor(pattern);
    network.requireSetUpFor(pattern);
    return pattern;
  }

  public synchronized Effect allow(String text) {
    amend(grantable(text), true);
    return new Effect(network.approvals.settle(), 0);
  }

  /**
   * The rule that a yes to a sandbox's request would add. The sandbox chose the pattern, so like
   * any answer it opens no private address. Throws if it would open nothing.
   */
  public RuntimeRule ruleForRequest(String text) {
    HostPattern pattern = grantable(text);
    RuleSource yes = new RuleSource("a granted request", SettingSource.ANSWER, "during the run");
    RuntimeRule rule = new RuntimeRule(pattern, true, yes);
    RuleDecision decision =
        network.currentRules().with(rule).mayConnect(pattern.base().orPort(443));
    if (!pattern.wildcard() && !decision.allowed()) {
      throw new BermException(
          "cannot allow %s: %s, which a request cannot open; grant it with: berm allow %s"
              .formatted(pattern, decision.rule().text(), TerminalEscaper.shellWord(text)));
    }
    return rule;
  }

  public synchronized void allowRequested(String text) {
    amend(ruleForRequest(text));
    network.approvals.settle();
  }

  /** When this returns, nothing more passes between the sandbox and the hosts named. */
  public synchronized Effect deny(String text) {
    int closed = network.gateway.reset(amend(parse(text), false));
    return new Effect(network.approvals.settle(), closed);
  }

  private RuntimeRule amend(HostPattern pattern, boolean allows) {
    String command =
        (allows ? "berm allow " : "berm deny ") + TerminalEscaper.shellWord(pattern.toString());
    RuleSource rule = new RuleSource(command, SettingSource.FLAG, "during the run");
    return amend(new RuntimeRule(pattern, allows, rule));
  }

  private RuntimeRule amend(RuntimeRule amendment) {
    String action = amendment.allows() ? "allow" : "deny";
    network.audit.userEvent(
        "change", Json.object("action", action, "pattern", amendment.pattern()));
    network.rules.amend(amendment);
    return amendment;
  }

  public static HostPattern parse(String text) {
    try {
      return HostPattern.parse(text);
    } catch (IllegalArgumentException e) {
      throw new BermException(String.valueOf(e.getMessage()));
    }
  }
}
