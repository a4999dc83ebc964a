package dev.berm.server;

import dev.berm.BermException;
import dev.berm.backend.ResourceUsage;
import dev.berm.core.os.Darwin;
import dev.berm.session.exec.LiveSandbox;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Measures a sandbox every five seconds while it works, every minute while it is idle, and on
 * request.
 */
final class UsageSampler {
  private static final Duration BUSY = Duration.ofSeconds(5);
  private static final Duration IDLE = Duration.ofMinutes(1);

  /** The kernel counts CPU time in hundredths of a second, so a shorter interval is imprecise. */
  private static final Duration SHORTEST = Duration.ofSeconds(1);

  private final LiveSandbox live;
  private final LongSupplier savedBytes;
  private final UsageHistory history = new UsageHistory(Instant.now());
  private volatile boolean busy = true;

  UsageSampler(LiveSandbox live, LongSupplier savedBytes) {
    this.savedBytes = savedBytes;
    this.live = live;
    if (!Darwin.HERE) {
      schedule();
    }
  }

  /** A client has started a command, or has connected to a port. */
  void noteWork() {
    busy = true;
  }

  private void schedule() {
    CompletableFuture.delayedExecutor(BUSY.toMillis(), TimeUnit.MILLISECONDS).execute(this::tick);
  }

  /** A sandbox can be slow to answer, so it gets a thread and delays no other. */
  private void tick() {
    if (live.whyEnded().isPresent()) {
      return;
    }
    if (busy || !history.hasSampleSince(Instant.now().minus(IDLE))) {
      Thread.ofPlatform().daemon().name("berm-usage").start(this::sampleAndSchedule);
    } else {
      schedule();
    }
  }

  private void sampleAndSchedule() {
    try {
      sample();
    } catch (IOException _) {
      // The history gets a gap. A client that asks gets the error of its own attempt.
    }
    schedule();
  }

  private synchronized void sample() throws IOException {
    if (!history.hasSampleSince(Instant.now().minus(SHORTEST))) {
      busy = false;
      ResourceUsage usage = live.usage().plusOnDisk(savedBytes.getAsLong());
      if (history.add(Instant.now(), usage)) {
        busy = true;
      }
    }
  }

  /** See {@link UsageHistory#between}. The latest sample is at most a second old. */
  List<Map<String, Object>> between(long start, long end, JsonBody sizes) {
    if (Darwin.HERE) {
      throw HttpError.unsupported("a sandbox's metrics on macOS");
    }
    try {
      sample();
    } catch (IOException e) {
      throw new HttpError(
          502, "cannot measure the sandbox: " + BermException.reason(e) + "; try again");
    }
    return history.between(start, end, sizes);
  }
}
