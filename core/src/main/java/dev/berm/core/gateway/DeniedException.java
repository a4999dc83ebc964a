package dev.berm.core.gateway;

import dev.berm.core.rules.RuleDecision;
import java.io.IOException;

/** The rules forbid a connection. The refusal has been logged. */
public final class DeniedException extends IOException {
  private final transient RuleDecision decision;

  DeniedException(RuleDecision decision) {
    super(decision.rule().toString());
    this.decision = decision;
  }

  public RuleDecision decision() {
    return decision;
  }
}
