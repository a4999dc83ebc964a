package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.ResolvedPath;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.UnixSockets;
import dev.berm.session.control.ControlConnection;
import dev.berm.state.HostEnvironment;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * A live sandbox's name, which is a folder in Berm's state with a link to the run's control socket.
 * Its owner holds a lock on the folder, so one that is unlocked was left by a sandbox that died.
 */
public final class SandboxName {
  private SandboxName() {}

  /** request.c knows this path too. */
  private static FilePath all(HostEnvironment host) {
    return ResolvedPath.real(host.stateFolder()).resolve("live/v1");
  }

  private static FilePath socket(HostEnvironment host, String name) {
    return all(host).child(checked(name)).child("socket");
  }

  public static String checked(String name) {
    if (!name.matches("[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")) {
      throw new BermException(
          "\"%s\" cannot name a sandbox; use up to 64 letters, digits, dots, dashes and underscores, and start with no dot or dash"
              .formatted(name));
    }
    return name;
  }

  /** The names that are in use. Those of sandboxes that died are removed on the way. */
  public static List<String> inUse(HostEnvironment host) {
    try {
      return RunFolder.inUse(all(host));
    } catch (IOException e) {
      throw new BermException("list " + all(host), e, "check its permissions");
    }
  }

  /** The name is in use until the folder is closed. */
  static RunFolder take(HostEnvironment host, String name, FilePath control) throws IOException {
    FilePath link = socket(host, name);
    RunFolder folder = RunFolder.claim(link.parent()).orElseThrow(() -> taken(name));
    try {
      NoFollowDirs.makeLink(link, control.toString());
      return folder;
    } catch (IOException e) {
      folder.close();
      throw e;
    }
  }

  /** Ends the sandbox of this name, and returns once its log is complete. */
  public static void down(HostEnvironment host, String name, Consumer<String> say) {
    while (inUse(host).contains(name)) {
      try (ControlConnection run = new ControlConnection(UnixSockets.connect(socket(host, name)))) {
        run.send("down");
        run.receiveReply(Poll.FOREVER, say);
        return;
      } catch (IOException e) {
        if (!(e instanceof Errno errno && errno.number() == Errno.ENOENT)) {
          throw new BermException(
              "end the sandbox \"" + name + '"', e, "see what it did with: berm log");
        }
        LockSupport.parkNanos(20_000_000); // a run that is ending removes its socket first
      }
    }
  }

  public static BermException taken(String name) {
    return new BermException(
        "a sandbox named \"%s\" is up already; choose another name, or run: berm down %s"
            .formatted(name, name));
  }
}
