package dev.berm.api;

import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import java.util.Optional;

/** A policy's answer to "may it?". */
public final class Decision {
  private final RuleDecision decision;

  Decision(RuleDecision decision) {
    this.decision = decision;
  }

  /** {@return whether it may} */
  public boolean isAllowed() {
    return decision.allowed();
  }

  /** {@return the rule that decided, and where it was written} */
  public String rule() {
    return decision.rule().toString();
  }

  /** {@return for a refusal, the line of a policy that would lift it, if one can} */
  public Optional<String> remedy() {
    return decision.remedy().map(Remedy::line);
  }

  @Override
  public String toString() {
    return (isAllowed() ? "allowed: " : "denied: ") + rule();
  }
}
