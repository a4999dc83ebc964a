package dev.berm.backend.bind;

import dev.berm.backend.SandboxHandle;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.core.linux.Landlock;
import dev.berm.core.plan.Plan;
import java.io.IOException;

/** How a backend starts a container with bind mounts. All else is {@link BindContainer}'s. */
public interface BindEngine {
  /** The engine's name in messages. */
  String name();

  /** Starts berm-guest on the launch's streams. The launch's engine must close the mounts. */
  Guest start(GuestLaunch launch, BindMounts mounts) throws IOException;

  /** Describes the container, applies the limits and returns the handle. */
  SandboxHandle toSandbox(Guest guest, Plan plan, Landlock landlock) throws IOException;
}
