package dev.berm.session;

import dev.berm.backend.ExitStatus;
import dev.berm.config.LimitSettings;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleDecision;
import dev.berm.git.worktree.BranchReport;
import dev.berm.network.NetworkAudit;
import dev.berm.session.remedy.Remedies;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * How a run ended, and what the user should hear about it.
 *
 * @param failures connections that were allowed and failed
 * @param advice the limits that were reached and all that was refused, each with its remedy, and
 *     the commits of a work tree's branch
 * @param retry the last lines after a failure: the one command that would succeed
 * @param resume the very last line: the command that goes on with an agent's conversation
 * @param changed how much the run changed in place, in a few words
 * @param reraiseSignal ends Berm by the signal that ended the command, where an exit status would
 *     not do
 * @param cutShort whether the user asked the run to end
 */
public record RunResult(
    String id,
    int status,
    int signal,
    List<Limit> reached,
    List<String> failures,
    List<String> advice,
    List<String> retry,
    Optional<String> resume,
    Optional<String> changed,
    Runnable reraiseSignal,
    boolean cutShort) {
  private static final int MAX_SHOWN = 8;

  static RunResult of(
      ResolvedPolicy resolved,
      Workload workload,
      String id,
      ExitStatus exit,
      NetworkAudit traffic,
      Remedies.Advice refused,
      Optional<String> changed) {
    List<Limit> reached =
        resolved.policy().limits().stream()
            .filter(limit -> exit.limits().contains(limit.kind()))
            .toList();
    List<String> advice = new ArrayList<>();
    reached.forEach(limit -> advice.add(reached(limit)));
    advice.addAll(refused.summary());
    if (resolved.project().workTreeName().isPresent()) {
      FileRules rules = resolved.policy().files().rules();
      advice.addAll(
          BranchReport.lines(resolved.host(), resolved.project(), rules::isInWritableGrant));
    }
    return new RunResult(
        id,
        exit.status(),
        exit.signal(),
        reached,
        traffic.failures(),
        advice,
        refused.retry(),
        refused.resume(),
        changed,
        workload.reraiseSignal(exit),
        workload.wasCutShort());
  }

  /** The fields of the log's last event. */
  Map<String, Object> exitEvent() {
    List<String> limits = reached.stream().map(limit -> limit.kind().word()).toList();
    return Json.object(
        "status", status,
        "signal", signal == 0 ? null : signal,
        "changed", changed.isEmpty() ? null : changed.get(),
        "limits", limits.isEmpty() ? null : limits);
  }

  /** How much the run changed, and how to take that back. */
  public Optional<String> lastLine() {
    return changed.map(what -> "the run " + what + "; to take that back: berm undo " + id);
  }

  public static String reached(Limit limit) {
    String flag = LimitSettings.key(limit.kind()).flag();
    return "the run reached its %s limit of %s (%s); raise it with %s"
        .formatted(limit.kind().word(), limit.written(), limit.rule().source(), flag);
  }

  public static List<String> lines(List<NetworkAudit.Refusal> refusals, String run) {
    List<String> lines = new ArrayList<>();
    for (NetworkAudit.Refusal refusal : refusals.subList(0, Math.min(refusals.size(), MAX_SHOWN))) {
      RuleDecision decision = refusal.decision();
      String times = refusal.count() > 1 ? " (" + refusal.count() + " times)" : "";
      Optional<String> fix = decision.remedy().map(remedy -> "; allow it with " + remedy.brief());
      lines.add("refused " + refusal.target() + times + fix.orElse(": " + decision.rule()));
    }
    if (refusals.size() > MAX_SHOWN) {
      lines.add("refused " + (refusals.size() - MAX_SHOWN) + " more; see: berm log " + run);
    }
    return lines;
  }
}
