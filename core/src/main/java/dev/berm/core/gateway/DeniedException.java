package dev.berm.core.gateway;

import dev.berm.core.rules.RuleDecision;
import java.io.IOException;

/** Something that the policy forbids. It has been recorded. */
final class DeniedException extends IOException {
  private final transient RuleDecision decision;

  DeniedException(RuleDecision decision) {
    super(decision.rule().toString());
    this.decision = decision;
  }

  RuleDecision decision() {
    return decision;
  }
}
