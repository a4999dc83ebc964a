package dev.berm.server.layers;

import dev.berm.core.os.Fd;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Holds a home on layers to its quota. Its tmpfs starts smaller by the size of the saved files, and
 * grows by each that the sandbox removes or copies up. No saved file can show again after that, so
 * a count made while the sandbox runs is never too generous.
 */
final class HomeQuota implements AutoCloseable {
  private static final long MIN_WAIT_MILLIS = 25;
  private static final long MAX_WAIT_MILLIS = 1000;

  /** More than a tmpfs takes. */
  private static final long BYTES_PER_MILLISECOND = 4 << 20;

  private final ArchiveAccess access;
  private final List<LayerFolder> stack;
  private final long quota;
  private final long lowWater;
  private final Fd home;
  private long savedBytes;
  private Optional<FileSystemSpace> counted = Optional.empty();

  HomeQuota(ArchiveAccess access, List<LayerFolder> stack, RootSummary saved, long quota)
      throws IOException {
    this.access = access;
    this.stack = stack;
    this.quota = quota;
    lowWater = 2 * saved.roomNeeded();
    savedBytes = saved.treeBytes();
    home = access.mounts().open(Root.HOME.usualPath());
    Thread.ofPlatform().daemon().name("berm-quota").start(this::watch);
  }

  /** A tmpfs gives no notice that it is filling up. */
  private synchronized void watch() {
    try {
      while (home.isOpen() && savedBytes > 0) {
        long start = System.nanoTime();
        long untilLow = (refresh() - lowWater) / BYTES_PER_MILLISECOND;
        long spent = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        wait(Math.max(Math.clamp(untilLow, MIN_WAIT_MILLIS, MAX_WAIT_MILLIS), 4 * spent));
      }
    } catch (InterruptedException _) {
      // Nothing interrupts this thread.
    }
  }

  /** Counts anew if the home is short of space and has changed. Returns its free bytes. */
  long refresh() {
    return refresh(lowWater);
  }

  /** The size of the saved files that still show. */
  synchronized long countNow() {
    refresh(Long.MAX_VALUE);
    return savedBytes;
  }

  private synchronized long refresh(long ifFreeBelow) {
    try {
      FileSystemSpace space = FileSystemSpace.of(home);
      if (savedBytes > 0
          && space.freeBytes() < ifFreeBelow
          && !counted.equals(Optional.of(space))) {
        counted = Optional.of(space);
        long shown = access.listHome(this::countShown);
        if (shown < savedBytes) {
          access.mounts().ask(List.of(), "resize", Root.HOME.usualPath(), quota - shown);
          savedBytes = shown;
        }
      }
      return space.freeBytes();
    } catch (IOException _) {
      counted = Optional.empty(); // the sandbox is ending, or moved a folder during the count
      return Long.MAX_VALUE;
    }
  }

  private long countShown(ArchiveReader upper) throws IOException {
    long[] bytes = {0};
    UpperMerge.run(
        upper,
        stack,
        Set.of(Root.HOME),
        new UpperMerge.Sink() {
          @Override
          public void written(ArchiveEntry entry) {}

          @Override
          public void kept(StoredEntry lower) {
            bytes[0] += lower.dataBytes();
          }
        });
    return bytes[0];
  }

  @Override
  public synchronized void close() {
    home.close();
    notifyAll();
  }
}
