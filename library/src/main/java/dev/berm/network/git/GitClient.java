package dev.berm.network.git;

import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.git.transport.PktLine;
import dev.berm.os.Ellipsis;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.function.BooleanSupplier;

/** The connection to a git inside. */
final class GitClient {
  /** The channels of side-band-64k. */
  private static final byte DATA = 1;

  private static final byte PROGRESS = 2;
  private static final byte ERROR = 3;

  final Fd socket;
  final WatchedInput input;
  private final BooleanSupplier stopped;
  private boolean sideBand;

  GitClient(Fd socket, BooleanSupplier stopped) {
    this.socket = socket;
    this.stopped = stopped;
    this.input = new WatchedInput(socket, this::requireRun);
  }

  void requireRun() throws IOException {
    if (stopped.getAsBoolean()) {
      throw new IOException("the run has ended");
    }
  }

  /**
   * Call this while the client waits. Git closes its output after a pack, so from then on only a
   * write shows that it has gone.
   */
  void requireWaiting() throws IOException {
    requireRun();
    if (sideBand) {
      write(PktLine.of(new byte[] {DATA}).encoded());
    } else if (Poll.one(socket, Poll.READ, 0)) {
      throw new IOException("git inside did not wait for the answer");
    }
  }

  void write(byte[] bytes) throws IOException {
    requireRun();
    socket.write(bytes);
  }

  /** After the advertisement of a push, all that the client reads has a channel. */
  void startSideBand() {
    sideBand = true;
  }

  /** Git prints each line after "remote: ". */
  void tell(String lines) throws IOException {
    send(PROGRESS, OsText.encode(lines));
  }

  /** Ends a push. */
  void report(byte[] statuses) throws IOException {
    send(DATA, statuses);
    write(PktLine.FLUSH.encoded());
  }

  /** Git prints the message, and exits. */
  void fail(String message) throws IOException {
    String text = "berm: " + Ellipsis.truncate(message, 4000);
    if (sideBand) {
      send(ERROR, OsText.encode(text + "\n"));
    } else {
      write(PktLine.of("ERR " + text).encoded());
    }
  }

  private void send(byte channel, byte[] bytes) throws IOException {
    int most = PktLine.MAX_CONTENT - 1;
    for (int at = 0; at < bytes.length; at += most) {
      int count = Math.min(most, bytes.length - at);
      byte[] content = ByteBuffer.allocate(count + 1).put(channel).put(bytes, at, count).array();
      write(PktLine.of(content).encoded());
    }
  }

  /**
   * Discards the rest of the input. Git reads the report of a push only once it has written its
   * whole pack, and close(2) with unread input sends RST, which could overtake the answer.
   */
  void finish() throws IOException {
    if (!sideBand) {
      Sockets.endOutput(socket);
    }
    input.transferTo(OutputStream.nullOutputStream());
  }
}
