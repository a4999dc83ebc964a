package dev.berm.audit;

import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;

/** The words for what can be done about a refusal. */
public final class RemedyText {
  private RemedyText() {}

  public static String forAgent(String what, RuleDecision decision) {
    return explain("refused " + what, decision);
  }

  /** For the agent: a fact, its rule, and what can be done. */
  public static String explain(String fact, RuleDecision decision) {
    String otherwise =
        isWritten(decision.rule()) ? "the user can change that rule" : "no flag allows it";
    String advice =
        decision
            .remedy()
            .map(remedy -> "the user can allow it with " + remedy.brief())
            .orElse(otherwise);
    return fact + ": " + decision.rule() + ". Retrying will not help; " + advice;
  }

  /** For a refusal that no added setting lifts. */
  public static String withoutRemedy(RuleSource rule) {
    return isWritten(rule) ? "to allow it, remove that rule" : "no flag allows it";
  }

  /** Whether a rule is one of the built-in ones for your logins and keys. */
  public static boolean hidesCredentials(RuleSource rule) {
    return rule.layer() == SettingSource.BUILT_IN && rule.text().startsWith("credentials");
  }

  private static boolean isWritten(RuleSource rule) {
    return rule.layer() != SettingSource.MANDATORY && rule.layer() != SettingSource.BUILT_IN;
  }
}
