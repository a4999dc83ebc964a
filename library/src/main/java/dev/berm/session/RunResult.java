package dev.berm.session;

import dev.berm.config.LimitSettings;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleDecision;
import dev.berm.network.NetworkAudit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What the user should hear after a run.
 *
 * @param traced the files and commands that were refused, each line with its fix
 * @param changed how much the run changed in place, in a few words
 * @param lastAct ends Berm as the command ended, where an exit status cannot say it
 * @param cutShort whether the user asked the run to end
 */
public record RunResult(
    String id,
    int status,
    List<Limit> reached,
    List<NetworkAudit.Refusal> refusals,
    List<String> failures,
    List<String> traced,
    Optional<String> changed,
    Runnable lastAct,
    boolean cutShort) {
  private static final int MAX_SHOWN = 8;

  /** The limits that were reached and all that was refused, each with its remedy. */
  public List<String> summary() {
    List<String> lines = new ArrayList<>();
    reached.forEach(limit -> lines.add(reached(limit)));
    lines.addAll(traced);
    lines.addAll(failures);
    lines.addAll(lines(refusals, id));
    return lines;
  }

  /** How much the run changed, and how to take that back. */
  public Optional<String> lastLine() {
    return changed.map(what -> "the run " + what + "; to take that back: berm undo " + id);
  }

  public static String reached(Limit limit) {
    return "the run reached its "
        + limit.kind().word()
        + " limit of "
        + limit.written()
        + " ("
        + limit.rule().source()
        + "); raise it with "
        + LimitSettings.key(limit.kind()).flag();
  }

  public static List<String> lines(List<NetworkAudit.Refusal> refusals, String run) {
    List<String> lines = new ArrayList<>();
    for (NetworkAudit.Refusal refusal : refusals.subList(0, Math.min(refusals.size(), MAX_SHOWN))) {
      RuleDecision decision = refusal.decision();
      lines.add(
          "refused "
              + refusal.target()
              + (refusal.count() > 1 ? " (" + refusal.count() + " times)" : "")
              + decision
                  .remedy()
                  .map(remedy -> "; allow it with " + remedy.brief())
                  .orElse(": " + decision.rule()));
    }
    if (refusals.size() > MAX_SHOWN) {
      lines.add("refused " + (refusals.size() - MAX_SHOWN) + " more; see: berm log " + run);
    }
    return lines;
  }
}
