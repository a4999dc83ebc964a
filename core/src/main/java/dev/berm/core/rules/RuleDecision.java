package dev.berm.core.rules;

import java.util.Optional;

/** Whether an access is allowed, by which rule, and for a refusal what could allow it. */
public record RuleDecision(boolean allowed, RuleSource rule, Optional<Remedy> remedy) {
  public static RuleDecision allow(RuleSource rule) {
    return new RuleDecision(true, rule, Optional.empty());
  }

  public static RuleDecision deny(RuleSource rule) {
    return new RuleDecision(false, rule, Optional.empty());
  }

  public static RuleDecision deny(RuleSource rule, Remedy remedy) {
    return new RuleDecision(false, rule, Optional.of(remedy));
  }
}
