package dev.berm.backend.guest;

import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Stat;
import dev.berm.os.Pty;
import dev.berm.os.Tty;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * The host's side of a terminal in the guest. The supervisor gets the master of a raw terminal that
 * only carries bytes, and the slave of a second one that only stores the modes. So keys are
 * interpreted once, in the guest.
 */
final class RemoteTerminal {
  private final Demultiplexer demultiplexer;
  private final int number;
  private final Fd.Pair bytes;
  private final Fd.Pair modes;
  private volatile boolean started;
  private byte[] size = new byte[0];

  RemoteTerminal(Demultiplexer demultiplexer, int number) throws IOException {
    this.demultiplexer = demultiplexer;
    this.number = number;
    this.bytes = Pty.open();
    this.modes = Pty.open();
    Pty.makeRaw(bytes.second());
  }

  /** Sends the two ends as the answer to "terminal". */
  void sendEnds(MessageFraming supervisor, List<String> answer) throws IOException {
    try (Fd master = bytes.first()) {
      supervisor.send(List.of(master, modes.second()), answer.toArray());
    }
  }

  boolean is(Fd stream) throws Errno {
    return Tty.isTerminal(stream) && Stat.of(stream).inode() == Stat.of(modes.second()).inode();
  }

  /** Call it just before the command starts. */
  void start() throws IOException {
    if (!Darwin.HERE) { // its termios has another layout, so the guest keeps Linux's defaults
      demultiplexer.framing.send(number, MuxFraming.Type.MODES, Pty.modes(modes.second()));
    }
    passSize();
    demultiplexer.open(number, MuxStream.Kind.TERMINAL, bytes.second()).start(this::passSize);
    started = true;
  }

  /** No event announces a new size, so this is polled. */
  synchronized void passSize() {
    try {
      byte[] now = Pty.size(bytes.second());
      if (!Arrays.equals(now, size)) {
        size = now;
        demultiplexer.framing.send(number, MuxFraming.Type.SIZE, now);
      }
    } catch (Errno _) {
      // The terminal has hung up, which its stream will notice.
    }
  }

  /** Once started, the raw terminal belongs to its stream. */
  void close() {
    modes.close();
    if (!started) {
      bytes.close();
      demultiplexer.framing.send(number, MuxFraming.Type.CLOSE);
    }
  }
}
