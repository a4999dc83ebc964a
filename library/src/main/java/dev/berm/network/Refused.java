package dev.berm.network;

import dev.berm.policy.Decision;
import java.io.IOException;

/** Something that the policy forbids. It has been recorded. */
final class Refused extends IOException {
  private final transient Decision decision;

  Refused(Decision decision) {
    super(decision.rule().toString());
    this.decision = decision;
  }

  Decision decision() {
    return decision;
  }
}
