package dev.berm.state;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.Optional;

/** Keeps a linked work tree from being removed while a run uses it. */
public final class WorkTreeLock {
  private WorkTreeLock() {}

  private static FilePath folder(Project project) {
    return project.state().child("in-use");
  }

  /** Any number of runs may hold this. It waits for a removal that is under way. */
  public static Fd forRun(Project project) {
    try {
      NoFollowFiles.makeFolders(folder(project));
      Fd lock = NoFollowFiles.open(folder(project));
      lock.lockShared();
      return lock;
    } catch (Errno e) {
      throw new BermException(
          "lock " + folder(project), e, "make room there, or set XDG_STATE_HOME");
    }
  }

  /** Empty while a run is live. */
  public static Optional<Fd> ifIdle(Project project) throws Errno {
    return FolderLock.createIfFree(folder(project));
  }

  /** Whether a sandbox may have worked in the work tree. */
  public static boolean wasTaken(Project project) {
    return project.link().isPresent() && Stat.exists(folder(project));
  }
}
