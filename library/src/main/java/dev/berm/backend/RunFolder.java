package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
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
      ExactFiles.makeFolders(all);
      // Without this lock, another run could take the new folder for an abandoned one.
      try (Fd parent = ExactFiles.open(all)) {
        parent.lock();
        ExactFiles.list(all).forEach(entry -> removeIfAbandoned(all.child(entry.name())));
        Entries.makeFolder(path);
        lock = ExactFiles.open(path);
        lock.lock();
      }
    } catch (IOException e) {
      throw new BermException("make " + path, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  private static void removeIfAbandoned(FilePath folder) {
    try (Fd other = ExactFiles.open(folder)) {
      if (other.tryLock()) {
        Entries.removeTree(folder);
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
