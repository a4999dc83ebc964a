package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.Map;
import java.util.Set;

/** A kind of boundary. Each has a package of its own, and a line in {@code session.Backends}. */
public interface Backend {
  /** The value of --backend. */
  String name();

  /** What the policy must know of this backend. Its programs are never taken from the project. */
  Capabilities capabilities(HostEnvironment host, FilePath project);

  /** What it can never do, each with the reason. A policy that asks for one is refused. */
  default Map<Feature, String> refusals() {
    return Map.of();
  }

  /** Which of --image, --runtime, --rootfs, --target and --gpu it takes. */
  default Set<BackendOption.Name> options() {
    return Set.of();
  }

  /** Whether a build may cost money, so that berm doctor tries it only if it is named. */
  default boolean isMetered() {
    return false;
  }

  /** Whether its engine runs as root. Under sudo, the rest of Berm then acts as sudo's caller. */
  default boolean needsRoot() {
    return false;
  }

  /** A backend without mounts adapts its plan with {@code InPlaceLayout}. */
  default boolean hasMounts() {
    return true;
  }

  /** Whether the sandbox is on a {@link Remote}, with that system and a copy of the files. */
  default boolean isRemote() {
    return false;
  }

  /**
   * Starts ahead what a build needs and no other setting affects. That must end with this process.
   *
   * @param containers whether the sandbox may have a container engine
   */
  default void prefork(HostEnvironment host, boolean containers) {}

  /**
   * Begins the login that the next build needs, and does not wait. The policy will make nothing
   * writable but the project and its git folder.
   */
  default void connect(HostEnvironment host, Project project, String target) {}

  /** Starts init behind the boundary. No command runs yet. */
  SandboxHandle build(SandboxSpec spec);

  /** Reaches the {@link Remote} of an earlier run again, to fetch its work. */
  default Remote reconnect(HostEnvironment host, Project project, Map<String, String> address) {
    throw new BermException("the " + name() + " backend runs on no other machine");
  }
}
