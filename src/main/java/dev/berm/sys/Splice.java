package dev.berm.sys;

import java.util.List;

/** Copies between two non-blocking sockets in the kernel, in both directions, on one thread. */
public final class Splice {
  private static final int CHUNK = 1 << 20;
  private static final int FLAGS = 1 | 2; // SPLICE_F_MOVE | SPLICE_F_NONBLOCK

  private final Fd from;
  private final Fd to;
  private final Fd.Pair pipe;
  private long waiting;
  private long total;
  private boolean ended;

  private Splice(Fd from, Fd to, Fd.Pair pipe) {
    this.from = from;
    this.to = to;
    this.pipe = pipe;
  }

  /**
   * Returns when both directions have ended, and throws if either side fails. An end of input is
   * passed on as a half-close. Nothing is read while the other side cannot take it.
   */
  public static void between(Fd a, Fd b) throws Errno {
    try (Fd.Pair forth = Fd.pipe();
        Fd.Pair back = Fd.pipe()) {
      Splice out = new Splice(a, b, forth);
      Splice in = new Splice(b, a, back);
      while (!out.ended || !in.ended) {
        int[] ready =
            Poll.many(
                List.of(out.awaited(), in.awaited()),
                new int[] {out.event(), in.event()},
                Poll.FOREVER);
        if (ready[0] != 0) {
          out.advance();
        }
        if (ready[1] != 0) {
          in.advance();
        }
      }
    }
  }

  private Fd awaited() {
    return waiting > 0 ? to : from;
  }

  private int event() {
    return ended ? 0 : waiting > 0 ? Poll.WRITE : Poll.READ;
  }

  private void advance() throws Errno {
    if (waiting == 0) {
      long count = move(from, pipe.second(), CHUNK);
      if (count == 0) {
        ended = true;
        Sockets.endOutput(to);
      }
      waiting = Math.max(count, 0);
      // Large pipes count against a quota for each user, so only bulk transfers get one.
      if (total < CHUNK && total + waiting >= CHUNK) {
        Libc.FCNTL.attempt(pipe.first().number(), 1031 /* F_SETPIPE_SZ */, CHUNK);
      }
      total += waiting;
    }
    if (waiting > 0) {
      waiting -= Math.max(move(pipe.first(), to, waiting), 0);
    }
  }

  /** Negative if the call would have blocked. */
  private static long move(Fd source, Fd target, long length) throws Errno {
    long count = Libc.SPLICE.attempt(source.number(), 0, target.number(), 0, length, FLAGS);
    if (count < 0 && count != -Errno.EAGAIN) {
      throw new Errno((int) -count);
    }
    return count;
  }
}
