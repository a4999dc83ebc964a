package dev.berm.tools;

import dev.berm.address.Endpoint;
import dev.berm.policy.Decision;
import java.util.Optional;

/**
 * Refuses early, and with a reason. These checks enforce nothing: the operation that follows runs
 * inside the boundary, which refuses the same things.
 */
interface Checks {
  Checks NONE = new Checks() {};

  default Optional<Decision> againstPath(String path, boolean write) {
    return Optional.empty();
  }

  default Optional<Decision> againstScript(String script) {
    return Optional.empty();
  }

  default Optional<Decision> againstHost(Endpoint to) {
    return Optional.empty();
  }
}
