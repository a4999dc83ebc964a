package dev.berm.session.control;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.RuleDecision;
import dev.berm.policy.GrantEnforcer;
import java.util.Optional;

/** The enforcer of {@code --read} and {@code --write}. */
public interface PathGrants extends GrantEnforcer {
  /** The run's decision on a real path, if a grant at or above it has changed since the launch. */
  Optional<RuleDecision> decide(FilePath path, boolean write);
}
