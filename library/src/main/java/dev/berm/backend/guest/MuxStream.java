package dev.berm.backend.guest;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Optional;
import java.util.Queue;
import java.util.function.BooleanSupplier;

/** A descriptor on the host that stands for one in the guest. lanes.h is the other end. */
final class MuxStream {
  private static final int WINDOW = 1 << 17;

  /** A pipe is flushed without credit when its command ends. */
  private static final int MAX_QUEUED = WINDOW + (1 << 20) + MuxFraming.PIECE;

  private static final int MAX_PIECES = 1 << 18;

  /** How soon a reader notices that the lane has closed, or that a terminal has a new size. */
  private static final int GLANCE_MILLIS = 50;

  enum Kind {
    INPUT,
    OUTPUT,
    TERMINAL,
    CONNECTION
  }

  private final Demultiplexer demultiplexer;
  private final int number;
  private final Kind kind;
  private final Fd fd;
  private final Queue<byte[]> queue = new ArrayDeque<>();
  private int queued;
  private long credit = WINDOW;
  private boolean ended;
  private boolean closed;
  private boolean cut;
  private int workers;
  private Runnable glance = () -> {};

  /** It owns the descriptor. */
  MuxStream(Demultiplexer demultiplexer, int number, Kind kind, Fd fd) {
    this.demultiplexer = demultiplexer;
    this.number = number;
    this.kind = kind;
    this.fd = fd;
    this.workers = kind == Kind.INPUT || kind == Kind.OUTPUT ? 1 : 2;
  }

  int number() {
    return number;
  }

  /** Call it once the guest has been told of the lane. */
  void start() {
    if (kind != Kind.OUTPUT) {
      demultiplexer.spawn(() -> work(true));
    }
    if (kind != Kind.INPUT) {
      demultiplexer.spawn(() -> work(false));
    }
  }

  /** The action runs often while the lane lives, and before each piece of input. */
  void start(Runnable action) {
    glance = action;
    start();
  }

  synchronized void take(MuxFraming.Packet packet) throws IOException {
    switch (packet.type()) {
      case DATA -> {
        queued += packet.content().length;
        if (queued > MAX_QUEUED || queue.size() > MAX_PIECES) {
          throw new IOException("the guest has sent more than there is room for");
        }
        queue.add(packet.content());
      }
      case CREDIT -> credit += Math.max(packet.number(), 0);
      case END -> ended = true;
      default -> {
        closed = true;
        cut |= !ended;
      }
    }
    notifyAll();
  }

  /** Reads no more, but delivers what the guest has sent, unless that is to be dropped. */
  synchronized void finish(boolean drop) {
    closed = true;
    if (drop) {
      queue.clear();
      queued = 0;
    }
    notifyAll();
  }

  /** Waits until all that has come so far is delivered, or there is no more need. */
  synchronized void awaitDelivery(BooleanSupplier needless) {
    while (queued > 0 && kind != Kind.INPUT && !needless.getAsBoolean()) {
      pause(GLANCE_MILLIS);
    }
  }

  @SuppressWarnings("WaitNotInLoop") // each caller has the loop
  private void pause(int millis) {
    try {
      wait(millis);
    } catch (InterruptedException _) {
      finish(true);
    }
  }

  private void work(boolean inward) {
    try {
      if (inward) {
        sendInward();
      } else {
        deliver();
      }
    } catch (IOException _) {
      synchronized (this) {
        cut = true;
        finish(true);
      }
      demultiplexer.wire().send(number, MuxFraming.Type.CLOSE);
    } finally {
      leave();
    }
  }

  private synchronized void leave() {
    if (--workers == 0) {
      finish(true);
      if (cut && kind == Kind.CONNECTION) {
        Sockets.abort(fd);
      }
      fd.close();
      demultiplexer.forget(number);
    }
  }

  /** Zero once the lane has closed. */
  private synchronized int room() {
    while (credit <= 0 && !closed) {
      pause(0);
    }
    return closed ? 0 : (int) Math.min(credit, MuxFraming.PIECE);
  }

  private void sendInward() throws IOException {
    byte[] piece = new byte[MuxFraming.PIECE];
    while (room() > 0) {
      boolean ready = Poll.one(fd, Poll.READ, GLANCE_MILLIS);
      glance.run();
      int room = ready ? room() : 0;
      int count = room == 0 ? -1 : fd.readNow(piece, 0, room);
      if (count == 0) {
        demultiplexer.wire().send(number, MuxFraming.Type.END);
        return;
      }
      if (count > 0) {
        synchronized (this) {
          credit -= count;
        }
        demultiplexer.wire().send(number, MuxFraming.Type.DATA, Arrays.copyOf(piece, count));
      }
    }
  }

  private synchronized Optional<byte[]> next() {
    while (queue.isEmpty() && !ended && !closed) {
      pause(0);
    }
    return Optional.ofNullable(queue.poll());
  }

  private void deliver() throws IOException {
    for (Optional<byte[]> piece = next(); piece.isPresent(); piece = next()) {
      fd.write(piece.get());
      synchronized (this) {
        queued = Math.max(queued - piece.get().length, 0);
        notifyAll();
      }
      demultiplexer.wire().send(number, MuxFraming.Type.CREDIT, piece.get().length);
    }
    synchronized (this) {
      if (kind == Kind.CONNECTION && !cut) {
        Sockets.endOutput(fd);
      }
    }
  }
}
