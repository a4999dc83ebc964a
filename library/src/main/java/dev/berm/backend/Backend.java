package dev.berm.backend;

import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.state.HostEnvironment;
import java.util.Map;
import java.util.Set;

/** A kind of boundary. Each has a package of its own, and a line in {@code run.Backends}. */
public interface Backend {
  /** The value of --backend. */
  String name();

  /** Its input to the policy. Programs in the project are never chosen. */
  Capabilities capabilities(HostEnvironment host, FilePath project);

  /** What it can never do, each with the reason. A policy that asks for one is refused. */
  default Map<Feature, String> refusals() {
    return Map.of();
  }

  /** Which of --image, --runtime and --gpu it takes. */
  default Set<BackendOption.Name> options() {
    return Set.of();
  }

  /** If not, the backend adapts its plan with {@code InPlaceLayout}. */
  default boolean hasMounts() {
    return true;
  }

  /** Told when a build will follow. What it starts meanwhile must end with this process. */
  default void prefork(HostEnvironment host) {}

  /** Starts a first process behind the boundary, and runs no command yet. */
  SandboxHandle build(SandboxSpec spec);
}
