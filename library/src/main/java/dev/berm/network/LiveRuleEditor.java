package dev.berm.network;

import dev.berm.BermException;
import dev.berm.config.SavedApprovals;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.OutboundRelay;
import dev.berm.core.gateway.Route;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.Json;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** What the user can do to the network of a live run. Each step is logged before it is taken. */
public final class LiveRuleEditor {
  /** What a change did at once: the questions that it settled, the connections that it closed. */
  public record Effect(int settled, int closed) {}

  private final OutboundRelay outbound;
  private final Collection<Connection> links;
  private final NetworkAudit audit;
  private final SavedApprovals kept;

  public LiveRuleEditor(
      OutboundRelay outbound,
      Collection<Connection> links,
      NetworkAudit audit,
      SavedApprovals kept) {
    this.outbound = outbound;
    this.links = links;
    this.audit = audit;
    this.kept = kept;
  }

  public List<ApprovalRequest> questions() {
    return outbound.questions().list();
  }

  /** Returns what was asked about. */
  public synchronized Endpoint answer(int question, ApprovalAnswer answer) {
    return outbound.questions().answer(question, answer, kept::add);
  }

  /** The file in which an answer of "always" is kept. */
  public String keptIn() {
    return kept.name();
  }

  public synchronized Effect allow(String text) {
    HostPattern pattern = parse(text);
    outbound.rules().current().requireGrantable(pattern);
    outbound.requireMeansFor(pattern);
    amend(pattern, true);
    return new Effect(outbound.questions().settle(), 0);
  }

  /** When this returns, nothing more passes between the sandbox and the hosts named. */
  public synchronized Effect deny(String text) {
    RuntimeRule denial = amend(parse(text), false);
    int closed = 0;
    // A connection that this misses is still being made, and will itself notice the new rules.
    for (Connection connection : links) {
      Optional<Route> route = connection.route();
      if (route.isPresent()
          && route.get().names().anyMatch(denial::matches)
          && !connection.isCut()) {
        audit.closedConnection(route.get().to(), RuleDecision.deny(denial.rule()));
        connection.cut();
        closed++;
      }
    }
    return new Effect(outbound.questions().settle(), closed);
  }

  private RuntimeRule amend(HostPattern pattern, boolean allows) {
    String action = allows ? "allow" : "deny";
    RuleSource rule =
        new RuleSource(
            "berm " + action + " " + TerminalEscaper.shellWord(pattern.toString()),
            SettingSource.FLAG,
            "during the run");
    RuntimeRule amendment = new RuntimeRule(pattern, allows, rule);
    audit.steering("change", Json.object("action", action, "pattern", pattern));
    outbound.rules().amend(amendment);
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
