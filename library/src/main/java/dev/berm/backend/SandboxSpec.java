package dev.berm.backend;

import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.linux.EnforcementReport;
import dev.berm.core.linux.Overlay;
import dev.berm.core.plan.Plan;
import dev.berm.network.KeyAgent;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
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
public record SandboxSpec(
    HostEnvironment host,
    Project project,
    EffectivePolicy policy,
    Supplier<Plan> plan,
    List<Overlay> overlays,
    List<KeyAgent> agents,
    EnforcementReport enforcement) {

  /** The last setting of a key. */
  public Optional<Setting> option(PolicyKey key) {
    return policy.layers().last(key);
  }
}
