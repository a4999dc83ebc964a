package dev.berm.tools;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import java.util.Optional;

/**
 * Checks a tool call beforehand, so that a refusal can name its rule. This enforces nothing: the
 * operation then runs inside the sandbox, which refuses the same things.
 */
public interface Preflight {
  Preflight NONE = new Preflight() {};

  default Optional<RuleDecision> pathDenial(String path, boolean write) {
    return Optional.empty();
  }

  default Optional<RuleDecision> scriptDenial(String script) {
    return Optional.empty();
  }

  default Optional<RuleDecision> hostDenial(Endpoint to) {
    return Optional.empty();
  }
}
