package dev.berm.core.os;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Copies between two non-blocking sockets, in both directions, on one thread. */
public final class Splice {
  private static final int CHUNK = 1 << 20;
  private static final int SMALL = 1 << 14;
  private static final int FLAGS = 1 | 2; // SPLICE_F_MOVE | SPLICE_F_NONBLOCK

  /** Looks at the parts of a stream that matter to it. The kernel copies the rest unseen. */
  public interface StreamFilter {
    /** How many of the next bytes may bypass this filter. */
    default long skippable() {
      return Long.MAX_VALUE;
    }

    default void skipped(long count) {}

    /** Returns what may be sent on now, or throws to end the connection. */
    default byte[] pass(byte[] bytes) throws IOException {
      return bytes;
    }
  }

  public static final StreamFilter UNFILTERED = new StreamFilter() {};

  private final Fd from;
  private final Fd to;
  private final StreamFilter filter;
  private final NativeMemory.Block buffer;
  private final AtomicLong passed;
  private Fd.@Nullable Pair pipe;
  private byte[] copied = {};
  private int unsent;
  private long piped;
  private long total;
  private boolean ended;

  private Splice(
      Fd from, Fd to, StreamFilter filter, NativeMemory.Block buffer, AtomicLong passed) {
    this.passed = passed;
    this.from = from;
    this.to = to;
    this.filter = filter;
    this.buffer = buffer;
  }

  /**
   * Returns when both directions have ended, and throws if either side fails. An end of input is
   * passed on as a half-close. Nothing is read while the other side cannot take it.
   *
   * @param opening what has already been read from the client
   */
  public static void between(Fd client, Fd server, byte[] opening, StreamFilter filter)
      throws IOException {
    between(client, server, opening, filter, new AtomicLong(), new AtomicLong());
  }

  /** The same, adding the bytes that each side is given to a count. */
  public static void between(
      Fd client,
      Fd server,
      byte[] opening,
      StreamFilter filter,
      AtomicLong sent,
      AtomicLong received)
      throws IOException {
    between(client, server, opening, filter, UNFILTERED, sent, received);
  }

  /** The same, with a filter for the server's side too. */
  public static void between(
      Fd client,
      Fd server,
      byte[] opening,
      StreamFilter filter,
      StreamFilter replies,
      AtomicLong sent,
      AtomicLong received)
      throws IOException {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block buffer = memory.block(SMALL);
      Splice out = new Splice(client, server, filter, buffer, sent);
      Splice in = new Splice(server, client, replies, buffer, received);
      out.queue(opening);
      try {
        out.advance(); // most clients have spoken by now
        while (!out.ended || !in.ended) {
          int[] ready =
              Poll.many(
                  List.of(out.awaited(), in.awaited()),
                  new int[] {out.event(), in.event()},
                  Poll.FOREVER);
          // Replies first: a server that answers early and closes makes the sending fail.
          if (ready[1] != 0) {
            in.advance();
          }
          if (ready[0] != 0) {
            out.advance();
          }
        }
      } finally {
        out.closePipe();
        in.closePipe();
      }
    }
  }

  private boolean isSending() {
    return piped + unsent > 0;
  }

  private Fd awaited() {
    return isSending() ? to : from;
  }

  private int event() {
    return ended ? 0 : isSending() ? Poll.WRITE : Poll.READ;
  }

  private void advance() throws IOException {
    if (!isSending()) {
      // A pipe costs more than it saves on a short exchange, and macOS cannot splice.
      long count =
          total >= 4 * SMALL && !Darwin.HERE && filter.skippable() >= SMALL
              ? fillPipe()
              : fillBuffer();
      if (count == 0) {
        ended = true;
        Sockets.endOutput(to);
      }
      total += Math.max(count, 0);
    }
    long waiting = piped + unsent;
    if (pipe != null && piped > 0) {
      long sent = Libc.SPLICE.callNow(pipe.first().number(), 0, to.number(), 0, piped, FLAGS);
      piped -= Math.max(sent, 0);
    } else if (unsent > 0) {
      unsent -= Math.max(to.writeNow(copied, copied.length - unsent, unsent), 0);
    }
    passed.addAndGet(waiting - piped - unsent);
  }

  private long fillBuffer() throws IOException {
    long count = Libc.READ.callNow(from.number(), buffer.address(), SMALL);
    if (count > 0) {
      queue(buffer.copy(0, (int) count));
    }
    return count;
  }

  private void queue(byte[] bytes) throws IOException {
    copied = filter.pass(bytes);
    unsent = copied.length;
  }

  private long fillPipe() throws Errno {
    if (pipe == null) {
      pipe = Fd.pipe();
    }
    long most = Math.min(filter.skippable(), CHUNK);
    long count = Libc.SPLICE.callNow(from.number(), 0, pipe.second().number(), 0, most, FLAGS);
    piped = Math.max(count, 0);
    filter.skipped(piped);
    // Large pipes count against a quota for each user, so only bulk transfers get one.
    if (total < CHUNK && total + piped >= CHUNK) {
      Libc.FCNTL.attempt(pipe.first().number(), 1031 /* F_SETPIPE_SZ */, CHUNK);
    }
    return count;
  }

  private void closePipe() {
    if (pipe != null) {
      pipe.close();
    }
  }
}
