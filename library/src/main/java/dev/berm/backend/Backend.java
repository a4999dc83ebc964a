package dev.berm.backend;

import dev.berm.config.PolicyKey;
import dev.berm.core.linux.Feature;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.WriteControl;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A kind of boundary. Each has a package of its own, and a line in {@code run.Backends}. */
public interface Backend {
  /** The value of --backend. */
  String name();

  /** The host's programs that it would run, which no sandbox may change. */
  List<FilePath> programs(HostEnvironment host, FilePath project);

  /** What it can never do, each with the reason. A policy that asks for one is refused. */
  default Map<Feature, String> refusals() {
    return Map.of();
  }

  /** Which of --image, --runtime and --gpu it takes. */
  default Set<PolicyKey> options() {
    return Set.of();
  }

  /** Whether the policy must hide the sockets that it finds in grants. */
  default boolean needsSocketsMasked() {
    return false;
  }

  /** What it can have on this machine. */
  WriteControl writeControl(HostEnvironment host);

  /** If not, the backend adapts its plan with {@code InPlaceLayout}. */
  default boolean hasMounts() {
    return true;
  }

  /** Whether it puts the host's package caches under a layer. */
  default boolean sharesCaches() {
    return hasMounts();
  }

  /** Told when a build will follow. What it starts meanwhile must end with this process. */
  default void getReady(HostEnvironment host) {}

  /** Starts a first process behind the boundary, and runs no command yet. */
  SandboxHandle build(SandboxSpec spec);
}
