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

/** A descriptor on the host that is paired with one in the guest. streams.h is the other end. */
final class MuxStream {
  private static final int WINDOW = 1 << 17;

  /** A pipe is flushed without credit when its command ends. */
  private static final int MAX_QUEUED = WINDOW + (1 << 20) + MuxFraming.MAX_CONTENT;

  private static final int MAX_PIECES = 1 << 18;

  /** How soon the reader notices that the stream has closed, or that a terminal has a new size. */
  private static final int POLL_MILLIS = 50;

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
  private boolean reset;
  private int workers;
  private Runnable onPoll = () -> {};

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

  /** Call it after the packet that tells the guest of the stream. */
  void start() {
    if (kind != Kind.OUTPUT) {
      demultiplexer.spawn(() -> work(true));
    }
    if (kind != Kind.INPUT) {
      demultiplexer.spawn(() -> work(false));
    }
  }

  /** Also runs the action at each poll, and so before each piece of input. */
  void start(Runnable action) {
    onPoll = action;
    start();
  }

  synchronized void receive(MuxFraming.Packet packet) throws IOException {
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
        reset |= !ended;
      }
    }
    notifyAll();
  }

  /** Stops reading. What the guest has already sent is delivered, unless {@code drop} is set. */
  synchronized void finish(boolean drop) {
    closed = true;
    if (drop) {
      queue.clear();
      queued = 0;
    }
    notifyAll();
  }

  /** Waits until all that the guest has sent so far is written to the descriptor. */
  synchronized void awaitDelivery(BooleanSupplier cancelled) {
    while (queued > 0 && kind != Kind.INPUT && !cancelled.getAsBoolean()) {
      pause(POLL_MILLIS);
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

  private void work(boolean toGuest) {
    try {
      if (toGuest) {
        sendToGuest();
      } else {
        deliver();
      }
    } catch (IOException _) {
      synchronized (this) {
        reset = true;
        finish(true);
      }
      demultiplexer.framing.send(number, MuxFraming.Type.CLOSE);
    } finally {
      endWorker();
    }
  }

  private synchronized void endWorker() {
    if (--workers == 0) {
      finish(true);
      if (reset && kind == Kind.CONNECTION) {
        Sockets.abort(fd);
      }
      fd.close();
      demultiplexer.forget(number);
    }
  }

  /** Waits for credit, and returns how much may be sent: zero once the stream has closed. */
  private synchronized int awaitCredit() {
    while (credit <= 0 && !closed) {
      pause(0);
    }
    return closed ? 0 : (int) Math.min(credit, MuxFraming.MAX_CONTENT);
  }

  private void sendToGuest() throws IOException {
    byte[] piece = new byte[MuxFraming.MAX_CONTENT];
    while (awaitCredit() > 0) {
      boolean ready = Poll.one(fd, Poll.READ, POLL_MILLIS);
      onPoll.run();
      int allowed = ready ? awaitCredit() : 0;
      int count = allowed == 0 ? -1 : fd.readNow(piece, 0, allowed);
      if (count == 0) {
        demultiplexer.framing.send(number, MuxFraming.Type.END);
        return;
      }
      if (count > 0) {
        synchronized (this) {
          credit -= count;
        }
        demultiplexer.framing.send(number, MuxFraming.Type.DATA, Arrays.copyOf(piece, count));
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
      demultiplexer.framing.send(number, MuxFraming.Type.CREDIT, piece.get().length);
    }
    synchronized (this) {
      if (kind == Kind.CONNECTION && !reset) {
        Sockets.endOutput(fd);
      }
    }
  }
}
