package dev.berm.state;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;

/** The lasting record of the paths that sandboxes of any project could write. */
public final class WriteMarks {
  private WriteMarks() {}

  /** Call this before a sandbox can write a path. */
  public static void remember(HostEnvironment host, FilePath grant) {
    FilePath mark = marks(host).child(StateFile.nameFor(grant));
    if (!Stat.exists(mark)) {
      StateFile.write(mark, Json.object("path", grant));
    }
  }

  /** Whether this very path has been a project or a write grant. */
  public static boolean isMarked(HostEnvironment host, FilePath projects, FilePath path) {
    String name = StateFile.nameFor(path);
    return Stat.exists(projects.child(name)) || Stat.exists(marks(host).child(name));
  }

  /** Whether a path lies in any project, or in a write grant of any earlier run. */
  public static boolean isInEarlierGrant(HostEnvironment host, FilePath path) {
    return isMarked(host, Project.states(host), path)
        || (!path.isRoot() && isInEarlierGrant(host, path.parent()));
  }

  private static FilePath marks(HostEnvironment host) {
    return ResolvedPath.real(host.stateFolder()).resolve("writable/v1");
  }
}
