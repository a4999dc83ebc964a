package dev.berm.backend;

import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.network.KeyAgent;
import dev.berm.plan.Plan;
import dev.berm.policy.Policy;
import dev.berm.settings.Key;
import dev.berm.settings.Setting;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What a backend is to build.
 *
 * @param plan waits for the plan, which is being made meanwhile
 * @param overlays those for the layered folders of the policy
 * @param enforcement where the backend says what it found
 */
public record Blueprint(
    Host host,
    Project project,
    Policy policy,
    Supplier<Plan> plan,
    List<Overlay> overlays,
    List<KeyAgent> agents,
    Enforcement enforcement) {

  /** The last setting of a key. */
  public Optional<Setting> option(Key key) {
    return policy.layers().last(key);
  }
}
