package dev.berm.network;

import dev.berm.BermException;
import dev.berm.config.NetworkSettings;
import dev.berm.config.SavedApprovals;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.Json;
import java.util.List;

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

  /** Throws if {@link #allow} would refuse the pattern, and changes nothing. */
  public HostPattern check(String text) {
    HostPattern pattern = parse(text);
    NetworkSettings.requireGrantable(network.currentRules(), pattern);
    network.requireSetUpFor(pattern);
    return pattern;
  }

  public synchronized Effect allow(String text) {
    amend(check(text), true);
    return new Effect(network.approvals.settle(), 0);
  }

  /** When this returns, nothing more passes between the sandbox and the hosts named. */
  public synchronized Effect deny(String text) {
    int closed = network.gateway.reset(amend(parse(text), false));
    return new Effect(network.approvals.settle(), closed);
  }

  private RuntimeRule amend(HostPattern pattern, boolean allows) {
    String action = allows ? "allow" : "deny";
    String command = "berm " + action + " " + TerminalEscaper.shellWord(pattern.toString());
    RuleSource rule = new RuleSource(command, SettingSource.FLAG, "during the run");
    RuntimeRule amendment = new RuntimeRule(pattern, allows, rule);
    network.audit.userEvent("change", Json.object("action", action, "pattern", pattern));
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
