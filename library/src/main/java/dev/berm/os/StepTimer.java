package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;

/** Under BERM_DEBUG, prints how long each step of a run took, and the time since its launch. */
public final class StepTimer {
  /** In microseconds since 1970. The launcher sets it only under BERM_DEBUG. */
  private static final long LAUNCHED = Long.getLong("berm.launched", 0);

  private static final AtomicLong LAST = new AtomicLong(LAUNCHED);

  private StepTimer() {}

  /** Ends a step, which began where the last one ended. */
  public static void done(String step) {
    if (LAUNCHED == 0) {
      return;
    }
    Instant time = Instant.now();
    long now = time.getEpochSecond() * 1_000_000 + time.getNano() / 1000;
    String times = column(now - LAST.getAndSet(now)) + " ms, at" + column(now - LAUNCHED);
    try {
      Fd.standard(2).write(OsText.encode("berm:" + times + ": " + step + "\n"));
    } catch (Errno _) {
      // Nobody reads standard error.
    }
  }

  /** As milliseconds. String.format would take longer to load than most steps take. */
  private static String column(long micros) {
    long tenths = Math.max(0, micros / 100);
    String text = tenths / 10 + "." + tenths % 10;
    return " ".repeat(Math.max(1, 7 - text.length())) + text;
  }
}
