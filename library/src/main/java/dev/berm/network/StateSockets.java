package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.UnixSockets;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;

/** Sockets that Berm makes in a project's state folder, to give them to one sandbox. */
final class StateSockets {
  private StateSockets() {}

  static FilePath newPath(Project project, String name) {
    return project
        .state()
        .child(name + "-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
  }

  static Fd listen(FilePath path) {
    try {
      NoFollowFiles.makeFolders(path.parent());
      return UnixSockets.listen(path);
    } catch (IOException e) {
      throw new BermException("make the socket " + path, e, "set XDG_STATE_HOME to a local disk");
    }
  }

  /** A bind mount of the socket, or an open O_PATH descriptor, goes on working. */
  static void unlink(FilePath path) {
    try {
      NoFollowDirs.remove(path);
    } catch (IOException e) {
      throw new BermException("remove " + path, e, "check that folder's permissions");
    }
  }
}
