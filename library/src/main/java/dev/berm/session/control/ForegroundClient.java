package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.ExitStatus;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.ScmRights;
import dev.berm.os.Diagnostics;
import dev.berm.os.ProcessSettings;
import dev.berm.os.Signal;
import dev.berm.os.Threads;
import dev.berm.os.Tty;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The process that does job control and relays the terminal for a run's one command. It is the
 * launcher that started this JVM, or else a child. client/run.h describes its messages.
 */
public final class ForegroundClient implements AutoCloseable {
  /** Set by the launcher: the descriptor of its channel. */
  private static final @Nullable Integer LAUNCHER = Integer.getInteger("berm.client");

  /** Longer than a stopped command has before it is killed. */
  private static final int STALL_SECONDS = 5;

  /** A client that this JVM started, and the pipe that confirms its "raise". */
  private record Child(ChildProcess process, Fd confirmations) {}

  /** Takes the client's "signal" and "resume". */
  public interface JobListener {
    void take(List<String> words) throws IOException;
  }

  private final Runnable endCommand;
  private final Diagnostics diagnostics;
  private final ControlConnection client;
  private final @Nullable Child child;
  private final Thread reader = Thread.ofPlatform().daemon().name("client").unstarted(this::serve);
  private final List<Fd> streams =
      new ArrayList<>(List.of(Fd.standard(0), Fd.standard(1), Fd.standard(2)));
  private @Nullable Fd terminal;
  private @Nullable JobListener job;
  private boolean interruptTyped;
  private volatile boolean interrupted;
  private volatile boolean askedToEnd;

  /** Keeps the programs that Berm starts from inheriting the launcher's channel. */
  public static void closeChannelOnExec() {
    if (LAUNCHER != null) {
      new Fd(LAUNCHER).closeOnExec();
    }
  }

  /** After {@code endCommand}, the output that the client reads must come to its end. */
  public ForegroundClient(HostEnvironment host, Runnable endCommand, Diagnostics diagnostics)
      throws IOException {
    this.endCommand = endCommand;
    this.diagnostics = diagnostics;
    if (LAUNCHER != null) {
      client = new ControlConnection(new Fd(LAUNCHER).duplicate());
      child = null;
      return;
    }
    try (Fd.Pair channel = ScmRights.socketPair();
        Fd.Pair pipe = Fd.pipe()) {
      ChildProcess process =
          ChildProcess.startInThisGroup(
              List.of(host.init().toString(), "client"),
              List.of(),
              List.of(pipe.first(), Fd.standard(1), Fd.standard(2), channel.second()));
      child = new Child(process, pipe.second().duplicate());
      client = new ControlConnection(channel.first().duplicate());
    }
  }

  /**
   * Hands the terminal and the signals to the client. A signal then waits for the command's start.
   *
   * @param clipboard whether the command may use the clipboard
   * @return whether the command starts in the foreground of its terminal
   */
  public boolean attach(BuiltSandbox sandbox, boolean clipboard) throws IOException {
    if (streams.stream().noneMatch(Tty::isTerminal)) {
      client.send("attach", 0);
      return awaitAttached();
    }
    Fd.Pair ends = sandbox.terminal();
    boolean foreground = attach(ends, streams, clipboard);
    streams.replaceAll(stream -> Tty.isTerminal(stream) ? ends.second() : stream);
    return foreground;
  }

  /** The same for any terminal, whose ends this takes, and the user's three streams. */
  public boolean attach(Fd.Pair ends, List<Fd> users, boolean clipboard) throws IOException {
    terminal = ends.second();
    // The client must hold the only master, so that closing it hangs up the sandbox's terminal.
    try (Fd master = ends.first()) {
      client.send(
          List.of(master, ends.second(), users.get(0), users.get(1), users.get(2)),
          "attach",
          clipboard ? 1 : 0);
    }
    return awaitAttached();
  }

  private boolean awaitAttached() throws IOException {
    boolean foreground = ControlConnection.number(client.receiveWords(Poll.FOREVER), 1) != 0;
    // The JVM shares the client's process group. It must survive what is sent there, also while it
    // completes the run.
    for (Signal signal :
        List.of(
            Signal.HUP,
            Signal.INT,
            Signal.TERM,
            Signal.USR1,
            Signal.TSTP,
            Signal.CONT,
            Signal.WINCH)) {
      signal.handle(() -> caught(signal.number()));
    }
    // On SIGQUIT, the JVM would print its threads to the command's output. A launcher relays a
    // typed Ctrl-\, and after any other SIGQUIT its death kills this JVM by PR_SET_PDEATHSIG.
    Runnable ignore = () -> {}; // here, so that the training, which has no launcher, links it
    if (child == null && terminal != null && !Darwin.HERE) {
      Signal.QUIT.handle(ignore);
    } else {
      Signal.QUIT.reset();
    }
    return foreground;
  }

  /** Berm's own standard streams, with the sandbox's terminal in place of the user's. */
  public List<Fd> streams() {
    return List.copyOf(streams);
  }

  /** Call it once the command has started. */
  public void listen(JobListener listener) {
    job = listener;
    reader.start();
  }

  /**
   * Sees to it that the client does not hold up a run that is to end. A launcher may be suspended,
   * as after Ctrl-Z, and stops again whenever its command wants the terminal. A terminal may take
   * no output, as behind a dead ssh link.
   */
  public void hurry() {
    long launcher =
        child == null ? ProcessHandle.current().parent().map(ProcessHandle::pid).orElse(0L) : 0;
    for (int second = 0; reader.isAlive(); second++) {
      if (launcher > 1) {
        Signal.CONT.send(launcher);
      }
      if (second == STALL_SECONDS) {
        ProcessSettings.dropStalledErrors();
        client.send("discard");
      }
      LockSupport.parkNanos(1_000_000_000);
    }
  }

  public void commandStopped(int signal) {
    client.reportStop(signal);
  }

  private void caught(int signal) {
    note(signal);
    if (child != null) {
      client.send("caught", signal);
    }
  }

  private void note(int signal) {
    if (signal == Signal.INT.number()) {
      interrupted = true;
    } else if (signal == Signal.TERM.number() || signal == Signal.HUP.number()) {
      askedToEnd = true;
    }
  }

  private void serve() {
    try {
      List<String> words = client.receiveWords(Poll.FOREVER);
      for (; !words.getFirst().equals("detached"); words = client.receiveWords(Poll.FOREVER)) {
        int number = ControlConnection.number(words, 1);
        if (child != null && words.getFirst().equals("raise")) {
          Signal.of(number).raiseDefault(words.getLast().equals("group"));
          child.confirmations.write(new byte[1]);
        } else if (job != null) {
          if (words.getFirst().equals("signal")) {
            note(number);
          }
          job.take(words);
        }
      }
      interruptTyped = ControlConnection.number(words, 1) != 0;
      if (words.getLast().equals("refused")) {
        diagnostics.report("refused the use of your clipboard; allow it with --clipboard");
      }
    } catch (IOException gone) {
      if (child == null) {
        // The launcher was killed, and macOS has no PR_SET_PDEATHSIG.
        CurrentProcess.exit(BermException.REFUSED);
      }
      askedToEnd = true;
      endCommand.run();
    }
  }

  /** Whether the user wanted the run to end, however the command took that. */
  public boolean wasAskedToEnd() {
    return askedToEnd || interrupted || interruptTyped;
  }

  /** A shell ends its loop or script only if the program really died of the user's Ctrl-C. */
  public void dieIfInterrupted(ExitStatus status) {
    if (status.signal() == Signal.INT.number()
        && (interruptTyped || (interrupted && terminal != null))) {
      Signal.INT.raiseDefault(interruptTyped);
    }
  }

  /**
   * Ends the sandbox, and waits until the client has shown its last output and restored the
   * terminal.
   */
  @Override
  public void close() {
    endCommand.run();
    if (terminal != null) {
      terminal.close();
    }
    client.send("ended");
    if (job != null) {
      Threads.awaitEnd(reader);
    } else {
      serve();
    }
    client.close();
    if (child != null) {
      child.confirmations.close();
      child.process.await();
    }
  }
}
