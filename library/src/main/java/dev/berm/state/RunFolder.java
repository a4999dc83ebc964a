package dev.berm.state;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowDirs;
import dev.berm.core.os.NoFollowFiles;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;

/** A folder for what one sandbox needs on the host. That of a killed Berm goes with the next. */
public final class RunFolder implements AutoCloseable {
  private final FilePath path;
  private final Fd lock;

  public RunFolder(Project project) {
    FilePath all = project.state().child("running");
    path = all.child(Long.toHexString(ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE));
    try {
      NoFollowFiles.makeFolders(all);
      // Without this lock, another run could take the new folder for an abandoned one.
      try (Fd parent = NoFollowFiles.open(all)) {
        parent.lock();
        NoFollowFiles.list(all).forEach(entry -> removeIfAbandoned(all.child(entry.name())));
        NoFollowDirs.makeFolder(path);
        lock = NoFollowFiles.open(path);
        lock.lock();
      }
    } catch (IOException e) {
      throw new BermException("make " + path, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  private static void removeIfAbandoned(FilePath folder) {
    try (Fd other = NoFollowFiles.open(folder)) {
      if (other.tryLock()) {
        NoFollowDirs.removeTree(folder);
      }
    } catch (Errno _) {
      // The next run tries again.
    }
  }

  public FilePath path() {
    return path;
  }

  @Override
  public void close() {
    lock.close();
    removeIfAbandoned(path);
  }
}
