package dev.berm.mirror;

import dev.berm.sys.Errno;
import dev.berm.sys.Inotify;
import dev.berm.text.FilePath;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs a pass whenever a folder has changed, and now and then in case a change went unnoticed. */
final class Watcher implements Runnable {
  /** A process that has used inotify takes milliseconds longer to exit, so short runs only poll. */
  private static final int EARLY_POLLS = 20;

  private static final long EARLY_NANOS = 20_000_000;
  private static final int UNWATCHED_MILLIS = 200;
  private static final int WATCHED_MILLIS = 2000;
  private static final int MAX_WATCHES = 4096;
  private static final int MAX_REPEATS = 3;

  private final Supplier<Set<FilePath>> pass;
  private @Nullable Inotify inotify;
  private Set<Integer> watches = Set.of();
  private volatile boolean complete;
  private boolean opened;
  private long lastNanos;

  /** A pass returns the folders to watch, or none once the run has ended. */
  Watcher(Supplier<Set<FilePath>> pass) {
    this.pass = pass;
  }

  @Override
  public void run() {
    boolean going = true;
    for (int count = 0; going && count < EARLY_POLLS; count++) {
      LockSupport.parkNanos(EARLY_NANOS);
      going = pacedStep();
    }
    if (going) {
      Inotify queue = open();
      while (pacedStep()) {
        await(queue);
      }
    }
    close();
  }

  /** When this returns, a pass has seen every earlier change. It costs little if there was none. */
  synchronized void catchUp() {
    Inotify queue = open();
    if (queue == null || !complete || queue.drain()) {
      step();
    }
  }

  private synchronized @Nullable Inotify open() {
    if (!opened) {
      opened = true;
      try {
        inotify = new Inotify();
      } catch (Errno e) {
        return null; // the user's quota is used up, which leaves polling
      }
    }
    return inotify;
  }

  private synchronized void close() {
    opened = true;
    if (inotify != null) {
      inotify.close();
      inotify = null;
    }
  }

  private void await(@Nullable Inotify queue) {
    try {
      if (queue != null) {
        queue.await(complete ? WATCHED_MILLIS : UNWATCHED_MILLIS);
        return;
      }
    } catch (Errno e) {
      complete = false;
    }
    LockSupport.parkNanos(UNWATCHED_MILLIS * 1_000_000L);
  }

  /** However busy git is, passes take no more than about a third of one core. */
  private boolean pacedStep() {
    long start = System.nanoTime();
    boolean going = step();
    long took = System.nanoTime() - start;
    // One long pass says little: Berm may have been suspended in it.
    LockSupport.parkNanos(going ? 2 * Math.min(took, lastNanos) : 0);
    lastNanos = took;
    return going;
  }

  /** Returns false once the run has ended. */
  private synchronized boolean step() {
    for (int count = 0; ; count++) {
      if (inotify != null) {
        inotify.drain();
      }
      Set<FilePath> folders = pass.get();
      // A folder may have changed just before its watch was added.
      if (inotify == null || !addWatches(inotify, folders) || count == MAX_REPEATS) {
        return !folders.isEmpty();
      }
    }
  }

  /** Returns whether any is new. */
  private boolean addWatches(Inotify queue, Set<FilePath> folders) {
    Set<Integer> now = new HashSet<>();
    folders.stream().limit(MAX_WATCHES).forEach(folder -> now.add(queue.watch(folder)));
    now.removeIf(number -> number < 0);
    boolean added = !watches.containsAll(now);
    complete = !added && now.size() == folders.size();
    watches = now;
    return added;
  }
}
