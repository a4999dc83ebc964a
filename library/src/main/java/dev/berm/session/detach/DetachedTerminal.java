package dev.berm.session.detach;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.os.Diagnostics;
import dev.berm.os.ProcessSettings;
import dev.berm.os.Threads;
import dev.berm.os.Tty;
import dev.berm.session.control.ControlConnection;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The supervisor's end of a detached command's terminal. It always reads the output, and relays to
 * the one {@link Attachment} that there may be.
 */
public final class DetachedTerminal implements AutoCloseable {
  private static final Tty.Size DEFAULT_SIZE = new Tty.Size(24, 80);

  /** A client that takes no output for so long, as behind a dead ssh link, is let go. */
  private static final int STALL_MILLIS = 5_000;

  private static final int MAX_WARNINGS = 64 << 10;

  // How long a redraw's false size lasts. RemoteTerminal polls the size every 50 ms.
  private static final int STEP_MILLIS = 50;
  private static final int MIN_STEPS = 3;
  private static final int MAX_STEPS = 40;

  private final DetachedRun run;
  private final Fd master;
  private final Fd inner;
  private final boolean clipboard;
  private final TerminalHistory history = new TerminalHistory();
  private Tty.Size size;
  private long reads;
  private int warningsKept;
  private boolean ended;
  private @Nullable ControlConnection attached;
  private @Nullable Background background;

  /** What exists once the launcher is gone. */
  private record Background(Thread reader, Fd lastLines) {}

  /** Takes the ends of the sandbox's terminal, and gives it the size of the user's. */
  public DetachedTerminal(DetachedRun run, Fd.Pair ends, boolean clipboard) throws Errno {
    this.run = run;
    this.master = ends.first();
    this.inner = ends.second();
    this.clipboard = clipboard;
    size = new Tty(Fd.standard(0)).size().or(new Tty(Fd.standard(2))::size).orElse(DEFAULT_SIZE);
    new Tty(master).resize(size.rows(), size.columns());
    master.setNonBlocking();
  }

  /** The command's standard streams. */
  public List<Fd> streams() {
    return List.of(inner, inner, inner);
  }

  /**
   * Has the launcher print the run's name and exit. Berm's lines then join the command's output.
   */
  public void detach() throws IOException {
    Fd lastLines = run.create(); // never closed: its lock tells that this process lives
    try (Fd.Pair pipe = Fd.pipe()) {
      ProcessSettings.detach(run.log().id() + "\n");
      Fd warnings = pipe.first().duplicate();
      background =
          new Background(
              Thread.ofPlatform().daemon().name("terminal").start(() -> read(warnings, lastLines)),
              lastLines);
      Fd.standard(2).redirect(pipe.second());
    }
  }

  private void read(Fd warnings, Fd lastLines) {
    byte[] bytes = new byte[AttachProtocol.CHUNK];
    int[] events = {Poll.READ, Poll.READ};
    try (warnings) {
      for (int count = -1; count != 0; ) {
        if (Poll.many(List.of(warnings, master), events, Poll.FOREVER)[0] != 0) {
          int length = warnings.read(bytes, 0, bytes.length);
          events[0] = length == 0 ? 0 : Poll.READ;
          warn(new String(bytes, 0, length, ISO_8859_1), lastLines);
        } else if ((count = master.readNow(bytes, 0, bytes.length)) > 0) {
          show(new String(bytes, 0, count, ISO_8859_1));
        }
      }
    } catch (Errno _) {
      // EIO: nothing holds the other end any more.
    }
  }

  /** What nobody sees now is also among the last lines, since the history may have dropped it. */
  private synchronized void warn(String lines, Fd lastLines) {
    show(lines.replace("\n", "\r\n"));
    if (attached == null && warningsKept < MAX_WARNINGS) {
      warningsKept += lines.length();
      try {
        lastLines.write(lines.getBytes(ISO_8859_1));
      } catch (Errno _) {
        // ENOSPC must not stop the reading of the command's output.
      }
    }
  }

  private synchronized void show(String output) {
    reads++;
    byte[] answers = history.add(output).getBytes(ISO_8859_1);
    if (attached != null) {
      send(output);
    } else if (answers.length > 0) {
      try {
        master.writeNow(answers, 0, answers.length); // a command that reads none loses the rest
      } catch (Errno _) {
        // The command has gone, and its last output is still to be read.
      }
    }
  }

  private synchronized void send(String output) {
    for (int at = 0; attached != null && at < output.length(); at += AttachProtocol.CHUNK) {
      String part = output.substring(at, Math.min(output.length(), at + AttachProtocol.CHUNK));
      if (attached.awaitRoom(STALL_MILLIS)) {
        attached.send("output", AttachProtocol.encode(part));
      } else {
        release(AttachProtocol.STALLED);
      }
    }
  }

  /** This cannot block: Linux reports POLLOUT only while most of a socket's buffer is free. */
  private synchronized void release(String reason) {
    if (attached != null) {
      attached.send("left", reason);
      attached.hangUp();
      attached = null;
    }
  }

  /** Serves a client until it leaves, another takes over, or the command ends. */
  public void serve(ControlConnection client, MessageFraming.Frame request) throws IOException {
    request.fds().forEach(Fd::close);
    if (!request.words().getFirst().equals("attach")) {
      throw new BermException("this run has one command; start a sandbox for more with: berm up");
    }
    try {
      take(client);
      while (true) {
        List<String> words = client.receiveWords(Poll.FOREVER);
        if (words.getFirst().equals("keys")) {
          type(client, AttachProtocol.decode(words.getLast()).getBytes(ISO_8859_1));
        } else {
          Tty.Size wanted =
              new Tty.Size(ControlConnection.number(words, 1), ControlConnection.number(words, 2));
          if (!resize(client, wanted) && words.getFirst().equals("redraw")) {
            redraw(client, wanted);
          }
        }
      }
    } catch (IOException _) {
      // The client has left, or was released.
    } finally {
      forget(client);
    }
  }

  private synchronized void take(ControlConnection client) {
    release(AttachProtocol.REPLACED);
    attached = client;
    client.send("attached", clipboard ? 1 : 0);
    send(history.replay());
    if (ended) {
      release(AttachProtocol.ENDED);
    }
  }

  private synchronized void forget(ControlConnection client) {
    attached = client.equals(attached) ? null : attached;
  }

  /** Waits while the command reads no input, but only as long as the client is there. */
  private void type(ControlConnection client, byte[] keys) throws IOException {
    int[] events = {Poll.WRITE, Poll.HANG_UP};
    for (int done = 0; done < keys.length; ) {
      int[] ready = Poll.many(List.of(master, client.socket()), events, Poll.FOREVER);
      if (ready[0] != Poll.WRITE) {
        throw new Errno(Errno.EPIPE);
      }
      done += Math.max(0, master.writeNow(keys, done, keys.length - done));
    }
  }

  /** Returns whether that changed the size, in which case the kernel sends SIGWINCH. */
  private synchronized boolean resize(ControlConnection client, Tty.Size wanted) throws Errno {
    if (!client.equals(attached) || wanted.equals(size)) {
      return false;
    }
    new Tty(master).resize(wanted.rows(), wanted.columns());
    size = wanted;
    return true;
  }

  /**
   * Node and ncurses ignore a SIGWINCH that brings no new size. So the terminal is one column
   * narrower until the command has drawn something, or the user types.
   */
  private void redraw(ControlConnection client, Tty.Size real) throws Errno {
    long before = reads();
    resize(client, new Tty.Size(real.rows(), real.columns() - 1));
    LockSupport.parkNanos(MIN_STEPS * STEP_MILLIS * 1_000_000L);
    int step = MIN_STEPS;
    while (step < MAX_STEPS
        && reads() == before
        && !Poll.one(client.socket(), Poll.READ, STEP_MILLIS)) {
      step++;
    }
    resize(client, real);
  }

  private synchronized long reads() {
    return reads;
  }

  /** Call it once the sandbox is empty. Berm's further lines are kept for {@link DetachedRun}. */
  public void end(Diagnostics diagnostics) throws Errno {
    inner.close();
    if (background != null) {
      Fd.standard(2).redirect(background.lastLines());
      Threads.awaitEnd(background.reader());
    }
    synchronized (this) {
      try {
        run.saveOutput(history.output());
      } catch (IOException e) {
        diagnostics.report(
            "cannot keep the command's output: "
                + BermException.reason(e)
                + "; make room in Berm's state folder");
      }
      ended = true;
      release(AttachProtocol.ENDED);
    }
  }

  @Override
  public void close() {
    inner.close();
    master.close();
  }
}
