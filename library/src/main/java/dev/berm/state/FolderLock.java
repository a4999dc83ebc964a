package dev.berm.state;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.Optional;

/**
 * An exclusive flock(2) on a folder, released by closing the descriptor. The holder may remove the
 * folder, so the inode is checked again once the lock is taken.
 */
public final class FolderLock {
  private FolderLock() {}

  /** Creates the folder if it is missing, and blocks until it is locked. */
  public static Fd await(FilePath folder) throws Errno {
    while (true) {
      NoFollowFiles.makeFolders(folder);
      Optional<Fd> lock = take(folder, true);
      if (lock.isPresent()) {
        return lock.get();
      }
    }
  }

  /** Empty if the folder is locked or gone. */
  public static Optional<Fd> ifFree(FilePath folder) throws Errno {
    return take(folder, false);
  }

  /** Like {@link #ifFree}, but first creates the folder if it is missing. */
  public static Optional<Fd> createIfFree(FilePath folder) throws Errno {
    NoFollowFiles.makeFolders(folder);
    return ifFree(folder);
  }

  private static Optional<Fd> take(FilePath folder, boolean wait) throws Errno {
    Fd lock;
    try {
      lock = NoFollowFiles.open(folder);
    } catch (Errno e) {
      if (e.number() == Errno.ENOENT) {
        return Optional.empty();
      }
      throw e;
    }
    boolean taken = false;
    try {
      if (wait) {
        lock.lock();
      }
      taken =
          (wait || lock.tryLock())
              && Stat.of(folder).map(Stat::inode).equals(Optional.of(Stat.of(lock).inode()));
      return taken ? Optional.of(lock) : Optional.empty();
    } finally {
      if (!taken) {
        lock.close();
      }
    }
  }
}
