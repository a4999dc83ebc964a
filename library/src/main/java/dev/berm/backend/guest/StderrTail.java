package dev.berm.backend.guest;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The last words that an engine has written to its standard error. */
final class StderrTail {
  private static final int KEPT = 1500;

  private final Fd.Pair pipe;
  private final StringBuilder text = new StringBuilder();
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

  StderrTail() throws Errno {
    pipe = Fd.pipe();
  }

  Fd sink() {
    return pipe.second();
  }

  /** Reads to the end, so that the engine never waits for room. */
  void collect() {
    byte[] piece = new byte[4096];
    try (Fd source = pipe.first()) {
      for (int count; (count = source.read(piece, 0, piece.length)) > 0; ) {
        synchronized (text) {
          text.append(OsText.decode(piece, 0, count)).delete(0, Math.max(text.length() - KEPT, 0));
        }
      }
    } catch (Errno _) {
      // There is no more to tell.
    } finally {
      ended.complete(true);
    }
  }

  List<String> lines() {
    ended.completeOnTimeout(false, 2, TimeUnit.SECONDS).join();
    synchronized (text) {
      return text.toString()
          .lines()
          .filter(line -> !line.isBlank() && !line.contains("membarrier(")) // launch.c refuses that
          .map(line -> "  " + line)
          .toList();
    }
  }
}
