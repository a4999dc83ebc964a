package dev.berm.workspace.hidden;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.Inotify;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The secret files whose last writer was the sandbox. Inotify does not name the writer, so each
 * write that the gate announces accounts for one rename, or for one open with its writes and close.
 * Any other event is attributed to the user.
 */
final class SandboxWrittenFiles {
  /** An announced call may fail, and must not then account for the user's next save. */
  private static final long ANNOUNCED_NANOS = 2_000_000_000L;

  /** A hard link and a truncation look like an open, but no close follows. */
  private static final long OPEN_NANOS = 30_000_000_000L;

  private static final class Writes {
    int announced;
    int open;
    boolean seen;
    long lastSeen = System.nanoTime();
    Optional<Stat> content = Optional.empty();

    void expire() {
      long idle = System.nanoTime() - lastSeen;
      announced = idle > ANNOUNCED_NANOS ? 0 : announced;
      open = idle > OPEN_NANOS ? 0 : open;
    }
  }

  private final Map<FilePath, Writes> files = new HashMap<>();

  List<FilePath> paths() {
    return List.copyOf(files.keySet());
  }

  void announce(FilePath path) {
    Writes writes = files.computeIfAbsent(path, _ -> new Writes());
    writes.expire();
    writes.announced++;
    writes.lastSeen = System.nanoTime();
  }

  /** A visible file is about to get a new path, as part of a folder. */
  void carry(FilePath from, FilePath to) {
    Writes writes = new Writes();
    writes.content = Stat.of(from);
    writes.seen = true;
    files.put(to, writes);
  }

  void changed(FilePath path, int events) {
    Writes writes = files.get(path);
    if (writes == null) {
      return;
    }
    writes.expire();
    boolean newName = (events & (Inotify.CREATED | Inotify.MOVED_IN)) != 0;
    writes.open = newName ? 0 : writes.open;
    if (writes.open > 0) {
      writes.open -= (events & Inotify.CLOSED) != 0 ? 1 : 0;
    } else if (writes.announced > 0) {
      writes.announced--;
      boolean opened = (events & (Inotify.CREATED | Inotify.WRITTEN)) != 0;
      writes.open = opened && !Stat.is(path, Stat.Kind.LINK) ? 1 : 0;
    } else {
      files.remove(path);
      return;
    }
    writes.lastSeen = System.nanoTime();
    writes.content = Stat.of(path);
    writes.seen = true;
  }

  /** Also compares the file, for the times when no event came. */
  boolean contains(FilePath path, Stat now) {
    Writes writes = files.get(path);
    if (writes == null) {
      return false;
    }
    writes.expire();
    if (writes.announced > 0 || writes.open > 0) {
      writes.content = Optional.of(now);
    } else if (writes.content.filter(before -> isSame(before, now)).isEmpty()) {
      files.remove(path);
    }
    return files.containsKey(path);
  }

  /** Whether a write was seen, and not only announced, and the file is as that left it. */
  boolean wrote(FilePath path, Stat now) {
    Writes writes = files.get(path);
    return writes != null && writes.seen && contains(path, now);
  }

  /** Ignores ctime, which an unannounced chmod changes. */
  private static boolean isSame(Stat before, Stat now) {
    return before.inode() == now.inode()
        && before.size() == now.size()
        && before.modified() == now.modified();
  }
}
