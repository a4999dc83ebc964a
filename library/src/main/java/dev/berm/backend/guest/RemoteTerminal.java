package dev.berm.backend.guest;

import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Stat;
import dev.berm.os.Pty;
import dev.berm.os.Tty;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * The host's stand-in for a terminal in the guest. Its user gets the master of a raw terminal that
 * only carries bytes, and the other end of a second one that only takes the modes. So keys are
 * interpreted once, in the guest.
 */
final class RemoteTerminal {
  private final Demultiplexer demultiplexer;
  private final int number;
  private final Fd.Pair carrier;
  private final Fd.Pair decoy;
  private byte[] size = new byte[0];

  RemoteTerminal(Demultiplexer demultiplexer, int number) throws IOException {
    this.demultiplexer = demultiplexer;
    this.number = number;
    this.carrier = Pty.open();
    this.decoy = Pty.open();
    Tty raw = new Tty(carrier.second());
    raw.set(raw.modes().rawInput().rawOutput());
  }

  /** Passes the ends on, as the answer to "terminal". */
  void handOver(MessageFraming user, List<String> answer) throws IOException {
    try (Fd master = carrier.first()) {
      user.send(List.of(master, decoy.second()), answer.toArray());
    }
  }

  boolean is(Fd stream) throws Errno {
    return Tty.isTerminal(stream) && Stat.of(stream).inode() == Stat.of(decoy.second()).inode();
  }

  /** Call it just before the command starts. */
  void start() throws IOException {
    demultiplexer.wire().send(number, MuxFraming.Type.MODES, Pty.modes(decoy.second()));
    passSize();
    demultiplexer.open(number, MuxStream.Kind.TERMINAL, carrier.second()).start(this::passSize);
    started = true;
  }

  private volatile boolean started;

  /** Nothing tells of a new size but a look. */
  synchronized void passSize() {
    try {
      byte[] now = Pty.size(carrier.second());
      if (!Arrays.equals(now, size)) {
        size = now;
        demultiplexer.wire().send(number, MuxFraming.Type.SIZE, now);
      }
    } catch (Errno _) {
      // It has hung up, which its lane will notice.
    }
  }

  /** A terminal that has started lives on with its lane. */
  void close() {
    decoy.close();
    if (!started) {
      carrier.close();
      demultiplexer.wire().send(number, MuxFraming.Type.CLOSE);
    }
  }
}
