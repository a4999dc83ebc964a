package dev.berm.backend;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The end of an engine's standard error. */
public final class StderrTail {
  private static final int KEPT = 1500;

  private final Fd.Pair pipe;
  private final StringBuilder text = new StringBuilder();
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

  public StderrTail() throws Errno {
    pipe = Fd.pipe();
  }

  public Fd sink() {
    return pipe.second();
  }

  /** Reads to EOF, so that the engine never blocks on a full pipe. */
  public void collect() {
    byte[] piece = new byte[4096];
    try (Fd source = pipe.first()) {
      for (int count; (count = source.read(piece, 0, piece.length)) > 0; ) {
        synchronized (text) {
          text.append(OsText.decode(piece, 0, count)).delete(0, Math.max(text.length() - KEPT, 0));
        }
      }
    } catch (Errno _) {
      // A failed read ends the text.
    } finally {
      ended.complete(true);
    }
  }

  public List<String> lines() {
    ended.completeOnTimeout(false, 2, TimeUnit.SECONDS).join();
    synchronized (text) {
      return text.toString()
          .lines()
          .filter(line ->
              !line.isBlank() && !line.contains("membarrier(")) // mount_helper.c denies that call
          .map(line -> "  " + line)
          .toList();
    }
  }
}
