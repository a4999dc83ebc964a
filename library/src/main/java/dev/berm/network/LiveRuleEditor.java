package dev.berm.network;

import dev.berm.BermException;
import dev.berm.config.NetworkSettings;
import dev.berm.config.SavedApprovals;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.LiveRules;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.Json;
import java.util.List;
import java.util.function.Consumer;

/** What the user can do to the network of a live run. Each step is logged before it is taken. */
public final class LiveRuleEditor {
  /** What a change did at once: the questions that it settled, the connections that it closed. */
  public record Effect(int settled, int closed) {}

  private final Gateway gateway;
  private final LiveRules rules;
  private final ApprovalQueue approvals;
  private final NetworkAudit audit;
  private final SavedApprovals saved;
  private final Consumer<HostPattern> requireSetUp;

  LiveRuleEditor(
      Gateway gateway,
      LiveRules rules,
      ApprovalQueue approvals,
      NetworkAudit audit,
      SavedApprovals saved,
      Consumer<HostPattern> requireSetUp) {
    this.gateway = gateway;
    this.rules = rules;
    this.approvals = approvals;
    this.audit = audit;
    this.saved = saved;
    this.requireSetUp = requireSetUp;
  }

  public List<ApprovalRequest> questions() {
    return approvals.list();
  }

  /** Returns what was asked about. */
  public synchronized Endpoint answer(int question, ApprovalAnswer answer) {
    return approvals.answer(question, answer, saved::add);
  }

  /** The file in which an answer of "always" is saved. */
  public String savedIn() {
    return saved.name();
  }

  public synchronized Effect allow(String text) {
    HostPattern pattern = parse(text);
    NetworkSettings.requireGrantable(rules.current(), pattern);
    requireSetUp.accept(pattern);
    amend(pattern, true);
    return new Effect(approvals.settle(), 0);
  }

  /** When this returns, nothing more passes between the sandbox and the hosts named. */
  public synchronized Effect deny(String text) {
    int closed = gateway.reset(amend(parse(text), false));
    return new Effect(approvals.settle(), closed);
  }

  private RuntimeRule amend(HostPattern pattern, boolean allows) {
    String action = allows ? "allow" : "deny";
    RuleSource rule =
        new RuleSource(
            "berm " + action + " " + TerminalEscaper.shellWord(pattern.toString()),
            SettingSource.FLAG,
            "during the run");
    RuntimeRule amendment = new RuntimeRule(pattern, allows, rule);
    audit.userEvent("change", Json.object("action", action, "pattern", pattern));
    rules.amend(amendment);
    return amendment;
  }

  private static HostPattern parse(String text) {
    try {
      return HostPattern.parse(text);
    } catch (IllegalArgumentException e) {
      throw new BermException(String.valueOf(e.getMessage()));
    }
  }
}
