package dev.berm.trace;

import dev.berm.policy.Decision;
import dev.berm.settings.Layer;
import dev.berm.settings.Rule;

/** The words for what can be done about a refusal. */
public final class Advice {
  private Advice() {}

  public static String forAgent(String what, Decision decision) {
    return "refused "
        + what
        + ": "
        + decision.rule()
        + ". Retrying will not help; "
        + decision
            .remedy()
            .map(remedy -> "the user can allow it with " + remedy.brief())
            .orElse(
                isWritten(decision.rule()) ? "the user can change that rule" : "no flag allows it");
  }

  /** For a refusal that no added setting lifts. */
  static String withoutRemedy(Rule rule) {
    return isWritten(rule) ? "to allow it, remove that rule" : "no flag allows it";
  }

  private static boolean isWritten(Rule rule) {
    return rule.layer() != Layer.SEALED && rule.layer() != Layer.BUILT_IN;
  }
}
