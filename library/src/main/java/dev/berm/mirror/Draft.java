package dev.berm.mirror;

import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.Optional;

/** The next content of a file in a git folder, put in place under git's own lock. */
final class Draft implements AutoCloseable {
  /** Git holds the lock, or the file changed meanwhile. A later pass tries again. */
  static final class Busy extends IOException {
    Busy() {
      super("git is using it");
    }
  }

  private static final String LOCK = ".lock";

  private final FilePath path;
  private final FilePath target;

  /** The draft lies in the given folder, under a name that git and other runs pass over. */
  Draft(FilePath target, FilePath folder, String token) throws IOException {
    this.path = folder.child(name(token));
    this.target = target;
    // Checked early too, or each attempt would wake the watcher for the next.
    if (Stat.exists(lock())) {
      throw new Busy();
    }
    ExactFiles.remove(path);
  }

  private static String name(String token) {
    return "berm-" + token + LOCK;
  }

  private FilePath lock() {
    return target.parent().child(target.name() + LOCK);
  }

  FilePath path() {
    return path;
  }

  /** Keeps the time of change, by which git tells whether an index may be racy. */
  void copy(FilePath from, int mode) throws Errno {
    Contents.copy(from, path, mode);
  }

  void write(byte[] content, int mode) throws Errno {
    ExactFiles.remove(path);
    try (Fd file = ExactFiles.create(path)) {
      file.write(content);
    }
    Entries.setMode(path, mode);
  }

  /** Replaces the target if it still has a stamp, and returns the new one. */
  String commit(String expected) throws IOException {
    String stamp = Stamps.of(path);
    FilePath lock = lock(expected);
    try {
      Entries.replace(lock, target);
    } catch (Errno e) {
      ExactFiles.remove(lock);
      throw e;
    }
    return stamp;
  }

  /** Removes the target if it still has a stamp. */
  String delete(String expected) throws IOException {
    write(new byte[0], 0600);
    FilePath lock = lock(expected);
    try {
      ExactFiles.remove(target);
    } finally {
      ExactFiles.remove(lock);
    }
    return Stamps.ABSENT;
  }

  /**
   * The lock is a second name of the finished draft. So git is locked out for a moment only, and a
   * lock that a killed Berm left can be told from one of git's.
   */
  private FilePath lock(String expected) throws IOException {
    FilePath lock = lock();
    try {
      try {
        Entries.hardLink(path, lock);
      } catch (Errno e) {
        Entries.move(path, lock); // for a file system without hard links
      }
    } catch (Errno e) {
      throw e.number() == Errno.EEXIST ? new Busy() : e;
    }
    if (!Stamps.of(target).equals(expected)) {
      ExactFiles.remove(lock);
      throw new Busy();
    }
    return lock;
  }

  /** Removes the draft that a killed Berm left in a folder, and the lock that it held with it. */
  static void clear(FilePath folder, String token) throws Errno {
    FilePath draft = folder.child(name(token));
    Optional<Stat> left = Stat.of(draft);
    if (left.isPresent()) {
      for (ExactFiles.Entry entry : ExactFiles.list(folder)) {
        FilePath other = folder.child(entry.name());
        if (entry.name().endsWith(LOCK)
            && !other.equals(draft)
            && Stat.of(other).filter(stat -> stat.inode() == left.get().inode()).isPresent()) {
          ExactFiles.remove(other);
        }
      }
      ExactFiles.remove(draft);
    }
  }

  @Override
  public void close() throws Errno {
    ExactFiles.remove(path);
  }
}
