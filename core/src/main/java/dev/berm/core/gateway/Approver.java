package dev.berm.core.gateway;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import java.util.Optional;

/** Asks the user about an endpoint that no rule decides. */
public interface Approver {
  /** Returns a decision for this connection alone, or nothing once the rules have one. */
  Optional<RuleDecision> await(Endpoint to);
}
