package dev.berm.workspace.hidden;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.os.Diagnostics;
import dev.berm.os.Inotify;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The folders that inotify watches. When the kernel refuses one more, it gives them all up. */
final class InotifyWatches implements AutoCloseable {
  private static final int ENOMEM = 12;
  private static final int EMFILE = 24;

  /** Receives what happened to one name. */
  interface Listener {
    void changed(FilePath folder, String name, int events);
  }

  private final Map<Integer, FilePath> folders = new HashMap<>();
  private final Diagnostics onRefusal;
  private @Nullable Inotify inotify;
  private boolean ended;
  private boolean lostEvents;

  /** A refusal is passed on once, with its remedy. */
  InotifyWatches(Diagnostics onRefusal) {
    this.onRefusal = onRefusal;
  }

  /** Whether inotify has failed, so that changes can be found only by polling. */
  boolean haveEnded() {
    return ended;
  }

  Optional<Fd> queue() {
    return Optional.ofNullable(inotify).map(Inotify::queue);
  }

  /**
   * Watches a folder for new names, and on request for writes, which are far more frequent. Returns
   * false on EACCES.
   */
  boolean add(FilePath folder, boolean writes) {
    if (ended) {
      return true;
    }
    try {
      if (inotify == null) {
        inotify = new Inotify();
      }
    } catch (Errno e) {
      refuse(e, "fs.inotify.max_user_instances");
      return true;
    }
    int events =
        Inotify.CREATED | Inotify.MOVED_IN | (writes ? Inotify.WRITTEN | Inotify.CLOSED : 0);
    try {
      folders.put(inotify.watch(folder, events), folder); // a renamed folder keeps its watch
    } catch (Errno e) {
      if (!e.isAbsence() && e.number() != Errno.EACCES && e.number() != Errno.ENAMETOOLONG) {
        refuse(e, "fs.inotify.max_user_watches");
      }
      return e.number() != Errno.EACCES;
    }
    return true;
  }

  /** Releases every watch, since using up the user's quota would break their editor too. */
  private void refuse(Errno cause, String limit) {
    close();
    onRefusal.report(
        switch (cause.number()) {
          case EMFILE, Errno.ENOSPC, ENOMEM ->
              "inotify's limit is reached; raise the sysctl " + limit;
          default -> "inotify fails: " + cause.getMessage();
        });
  }

  /** Passes on the queued events. Returns false if some were lost, which takes a rescan. */
  boolean read(Listener listener) {
    lostEvents = false;
    try {
      if (inotify != null) {
        inotify.read((watch, events, name) -> pass(watch, events, name, listener));
      }
    } catch (Errno e) {
      lostEvents = true;
    }
    return !lostEvents;
  }

  private void pass(int watch, int events, String name, Listener listener) {
    FilePath folder = folders.get(watch);
    if ((events & Inotify.OVERFLOW) != 0) {
      lostEvents = true;
    } else if ((events & Inotify.WATCH_ENDED) != 0) {
      folders.remove(watch);
    } else if (folder != null && !name.isEmpty()) {
      listener.changed(folder, name, events);
    }
  }

  @Override
  public void close() {
    ended = true;
    folders.clear();
    if (inotify != null) {
      inotify.close();
      inotify = null;
    }
  }
}
