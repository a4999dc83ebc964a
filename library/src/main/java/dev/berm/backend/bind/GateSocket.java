package dev.berm.backend.bind;

import dev.berm.backend.GateTable;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.WriteGate;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Sockets;
import dev.berm.core.plan.Plan;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.UnixSockets;
import java.io.IOException;
import java.util.Optional;

/**
 * How a container's write gate reaches the supervisor, since an engine's streams carry no
 * descriptors. The socket takes one connection, and is gone before any command starts.
 */
final class GateSocket {
  static final FilePath INSIDE = FilePath.of("/.berm/gate");

  private static final String NAME = "judge";

  private final FilePath folder;

  GateSocket(GuestLaunch launch) throws IOException {

    this.folder = launch.folder().child("gate");
    NoFollowDirs.makeFolder(folder);
  }

  /** What to mount at {@link #INSIDE}. */
  FilePath folder() {
    return folder;
  }

  /** Gives the guest a gate, or else returns why it can have none. */
  Optional<String> connect(Guest guest, SandboxSpec spec, Plan plan, Landlock landlock)
      throws IOException {
    if (landlock.abi() == 0) {
      return Optional.of("it has no Landlock of ABI 2 or later");
    }
    try (Fd listener = UnixSockets.listen(folder.child(NAME))) {
      ControlChannel.Message trial = guest.ask("try-gate", INSIDE.child(NAME));
      if (!trial.name().equals("ok")) {
        return Optional.of("it cannot " + trial.detail());
      }
      Optional<Fd> connection = Sockets.acceptBlocking(listener);
      if (connection.isEmpty()) {
        return Optional.of("it cannot reach Berm's socket");
      }
      GateTable table = GateTable.inImage(spec.files(), plan);
      guest.useGate(new WriteGate(spec.project(), table, landlock, connection));
      return Optional.empty();
    } finally {
      NoFollowDirs.remove(folder.child(NAME));
    }
  }
}
