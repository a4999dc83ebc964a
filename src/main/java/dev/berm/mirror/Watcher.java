package dev.berm.mirror;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_DELETE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import dev.berm.text.FilePath;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** Runs a pass whenever a folder has changed, and now and then in case a change went unnoticed. */
final class Watcher implements Runnable {
  /** A process that has used inotify takes milliseconds longer to exit, so short runs only poll. */
  private static final int EARLY_POLLS = 20;

  private static final long EARLY_NANOS = 20_000_000;
  private static final long UNWATCHED_MILLIS = 200;
  private static final long WATCHED_MILLIS = 2000;
  private static final int MAX_WATCHES = 4096;

  private final Supplier<Set<FilePath>> pass;
  private final Map<FilePath, WatchKey> watched = new HashMap<>();
  private long lastNanos;

  /** A pass returns the folders to watch, or none once the run has ended. */
  Watcher(Supplier<Set<FilePath>> pass) {
    this.pass = pass;
  }

  @Override
  public void run() {
    if (poll(EARLY_POLLS, EARLY_NANOS)) {
      try (WatchService service = FileSystems.getDefault().newWatchService()) {
        watch(service);
      } catch (IOException | InterruptedException e) {
        poll(Long.MAX_VALUE, UNWATCHED_MILLIS * 1_000_000);
      }
    }
  }

  private boolean poll(long times, long nanos) {
    for (long count = 0; count < times; count++) {
      LockSupport.parkNanos(nanos);
      if (pacedPass().isEmpty()) {
        return false;
      }
    }
    return true;
  }

  /** However busy git is, passes take no more than about a third of one core. */
  private Set<FilePath> pacedPass() {
    long start = System.nanoTime();
    Set<FilePath> folders = pass.get();
    long took = System.nanoTime() - start;
    // One long pass says little: Berm may have been suspended in it.
    LockSupport.parkNanos(2 * Math.min(took, lastNanos));
    lastNanos = took;
    return folders;
  }

  private void watch(WatchService service) throws InterruptedException {
    for (Set<FilePath> folders = pacedPass(); !folders.isEmpty(); folders = pacedPass()) {
      watched.values().removeIf(key -> !key.isValid());
      int before = watched.size();
      boolean complete = true;
      for (FilePath folder : folders) {
        complete &= watched.containsKey(folder) || add(service, folder);
      }
      // A folder may have changed just before its watch was added.
      long millis = watched.size() > before ? 0 : complete ? WATCHED_MILLIS : UNWATCHED_MILLIS;
      for (WatchKey key = service.poll(millis, TimeUnit.MILLISECONDS);
          key != null;
          key = service.poll()) {
        key.pollEvents();
        key.reset();
      }
    }
  }

  private boolean add(WatchService service, FilePath folder) {
    try {
      if (watched.size() < MAX_WATCHES) {
        watched.put(
            folder, folder.nio().register(service, ENTRY_CREATE, ENTRY_DELETE, ENTRY_MODIFY));
      }
      return watched.containsKey(folder);
    } catch (IOException e) {
      return false;
    }
  }
}
