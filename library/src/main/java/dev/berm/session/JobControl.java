package dev.berm.session;

import dev.berm.backend.ExitStatus;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.SandboxJob;
import dev.berm.os.Signal;
import dev.berm.session.terminal.Terminal;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Makes Berm stand in for its command: signals go in, and stops come out. */
final class JobControl {
  private static final long GRACE_NANOS = 3_000_000_000L;

  private final RunningSandbox sandbox;
  private final SandboxJob job;

  private final Optional<Terminal> terminal;
  private final CompletableFuture<Boolean> started = new CompletableFuture<>();
  private volatile boolean askedToStop;
  private volatile boolean interrupted;
  private volatile boolean askedToEnd;
  private volatile boolean suspended;

  JobControl(RunningSandbox sandbox, Optional<Terminal> terminal) {

    this.sandbox = sandbox;
    this.job = sandbox.job();
    this.terminal = terminal;
    on(Signal.TERM, () -> job.signal(Signal.TERM.number(), false));
    on(Signal.USR1, () -> job.signal(Signal.USR1.number(), false));
    // These come from a terminal, which would have sent them to the whole job.
    on(Signal.HUP, () -> job.signal(Signal.HUP.number(), true));
    on(
        Signal.INT,
        () -> {
          interrupted = true;
          job.signal(Signal.INT.number(), true);
        });
    on(
        Signal.TSTP,
        () -> {
          askedToStop = true;
          job.signal(Signal.TSTP.number(), true);
        });
    on(Signal.CONT, this::continued);
    terminal.ifPresent(present -> {
      on(Signal.WINCH, () -> resized(present));
      present.onUnreadLine(() -> offerTerminal(present));
    });
    Signal.QUIT.reset(); // the JVM would print its threads to the command's output
  }

  /** A signal that comes during the start waits for the command. */
  private void on(Signal signal, Runnable action) {
    signal.handle(() -> {
      if (signal == Signal.TERM || signal == Signal.HUP || signal == Signal.INT) {
        askedToEnd = true;
      }
      started.join();
      action.run();
    });
  }

  /** Whether the command has the terminal from its start. */
  boolean takeTerminal() {
    return terminal.isPresent() && Terminal.isInteractive() && terminal.get().claim();
  }

  void commandStarted() {
    started.complete(true);
  }

  /** Asks the whole job to end, and kills what is left after a moment. */
  void end() {
    askedToEnd = true;
    started.join();
    job.signal(Signal.TERM.number(), true);
    for (long end = System.nanoTime() + GRACE_NANOS; end - System.nanoTime() > 0; ) {
      LockSupport.parkNanos(end - System.nanoTime());
    }
    sandbox.kill();
  }

  /** The kernel tells the command only while it is in the foreground of its own terminal. */
  private void resized(Terminal present) {
    present.resize();
    if (!present.isClaimed()) {
      job.signal(Signal.WINCH.number(), true);
    }
  }

  private void offerTerminal(Terminal present) {
    if (started.isDone() && !suspended && present.claim()) {
      job.resume(true);
    }
  }

  /** Passes it on. After a SIGSTOP, which Berm cannot catch, the shell has also reset the modes. */
  private void continued() {

    if (terminal.isEmpty()) {
      job.resume(false);
    } else if (!suspended && terminal.get().isClaimed()) {
      job.resume(terminal.get().claim());
    }
  }

  void commandStopped(int signal) {
    boolean asked = askedToStop;
    askedToStop = false;
    if (terminal.isEmpty()) {
      if (asked) {
        Signal.TSTP.suffer(false);
        job.resume(false);
      }
    } else if (signal == Signal.TTIN.number() || signal == Signal.TTOU.number()) {
      supplyTerminal(terminal.get(), signal == Signal.TTIN.number() ? Signal.TTIN : Signal.TTOU);
    } else {
      suspend(terminal.get());
    }
  }

  /** The command wants the keyboard. In the background, Berm waits for it as the command would. */
  private void supplyTerminal(Terminal present, Signal signal) {
    if (!present.isForeground()) {
      present.drain();
      signal.suffer(false);
    }
    boolean claimed = present.claim();
    if (!claimed) {
      LockSupport.parkNanos(100_000_000); // an orphaned job cannot stop, and would spin
    }
    job.resume(claimed);
  }

  private void suspend(Terminal present) {
    suspended = true;
    present.drain();
    boolean hadTerminal = present.release();
    // Only the user's own key stops other host processes, such as a script that started Berm.
    Signal.TSTP.suffer(present.sawSuspendKey());
    job.resume((hadTerminal || Terminal.isInteractive()) && present.claim());
    suspended = false;
  }

  /**
   * Whether the user wanted the run to end, however the command took that. Ask {@link #lastAct}
   * first.
   */
  boolean wasCutShort() {
    return askedToEnd;
  }

  /** A shell ends its loop or script only if the program really died of the user's Ctrl-C. */
  Runnable lastAct(ExitStatus status) {
    boolean typed = terminal.isPresent() && terminal.get().sawInterruptKey();
    if (typed) {
      askedToEnd = true;
    }
    boolean relay =
        status.signal() == Signal.INT.number() && (typed || (interrupted && terminal.isPresent()));
    return relay ? () -> Signal.INT.suffer(typed) : () -> {};
  }
}
