package dev.berm.state;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A temporary folder that stays locked while its process lives. An unlocked one therefore belongs
 * to a killed process, and is removed when the next one is created beside it.
 */
public final class RunFolder implements AutoCloseable {
  private final FilePath path;
  private final Fd lock;

  private RunFolder(FilePath path, Fd lock) {
    this.path = path;
    this.lock = lock;
  }

  /** For the files that a project's sandbox needs outside it. */
  public RunFolder(Project project) {
    this(project.state().child("running"));
  }

  /** Creates one with a random name. */
  public RunFolder(FilePath parent) {
    path = parent.child(Long.toHexString(ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE));
    try (Fd _ = FolderLock.await(parent)) {
      removeAbandoned(parent);
      lock = FolderLock.await(path);
    } catch (Errno e) {
      throw new BermException("make " + path, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  /** Creates one at a given path. Empty if a live process has that path. */
  public static Optional<RunFolder> claim(FilePath path) throws Errno {
    try (Fd _ = FolderLock.await(path.parent())) {
      removeAbandoned(path.parent());
      return FolderLock.createIfFree(path).map(lock -> new RunFolder(path, lock));
    }
  }

  /** The sorted names of the run folders in a parent whose processes are alive. */
  public static List<String> inUse(FilePath parent) throws Errno {
    if (!Stat.exists(parent)) {
      return List.of();
    }
    try (Fd _ = FolderLock.await(parent)) {
      return removeAbandoned(parent).stream().sorted().toList();
    }
  }

  /** Returns the names of the others. Lock the parent, or a new folder looks abandoned. */
  private static List<String> removeAbandoned(FilePath parent) throws Errno {
    List<String> inUse = new ArrayList<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(parent)) {
      FilePath folder = parent.child(entry.name());
      try (Fd lock = FolderLock.ifFree(folder).orElse(null)) {
        if (lock != null) {
          NoFollowDirs.removeTree(folder);
        } else if (Stat.exists(folder)) {
          inUse.add(entry.name());
        }
      } catch (Errno _) {
        // The next process tries again.
      }
    }
    return inUse;
  }

  public FilePath path() {
    return path;
  }

  @Override
  public void close() {
    try (lock) {
      if (lock.isOpen()) {
        NoFollowDirs.removeTree(path);
      }
    } catch (Errno _) {
      // The next process removes the rest.
    }
  }
}
