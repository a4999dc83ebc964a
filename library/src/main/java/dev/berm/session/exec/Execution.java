package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.backend.ExitStatus;
import dev.berm.backend.Reaper;
import dev.berm.backend.SandboxJob;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Quantity;
import dev.berm.core.plan.Plan;
import dev.berm.network.NetworkAudit;
import dev.berm.os.Signal;
import dev.berm.policy.CommandRules;
import dev.berm.session.RunResult;
import dev.berm.session.Session;
import dev.berm.session.StartFailure;
import dev.berm.state.Json;
import dev.berm.workspace.gate.GateSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One command in a live sandbox, from its first audit record to its last. One thread starts it,
 * drives it with {@link #step} and closes it. Any thread may signal or end it.
 */
public final class Execution implements AutoCloseable {
  private static final long GRACE_NANOS = 2_000_000_000L;

  /** How long to wait after SIGKILL, which a process in uninterruptible sleep does not take. */
  private static final long KILL_NANOS = 10_000_000_000L;

  private static final int SLICE_MILLIS = 100;
  private static final int SIGKILL = 9;

  private enum State {
    NEW,
    RUNNING,
    ASKED_TO_END,
    DYING,
    OVER
  }

  private final LiveSandbox sandbox;
  private final Session session;
  private final long number;
  private final Reaper reaper;
  private State state = State.NEW;
  private OptionalLong deadline = OptionalLong.empty();
  private long timeout;
  private boolean timedOut;
  private boolean lostReaper;
  private int status = 128 + SIGKILL;
  private int signal = SIGKILL;
  private List<NetworkAudit.Refusal> refusedBefore = List.of();

  Execution(LiveSandbox sandbox, Session session, long number, Reaper reaper) {
    this.sandbox = sandbox;
    this.session = session;
    this.number = number;
    this.reaper = reaper;
  }

  SandboxJob job() {
    return reaper.job();
  }

  /** The call is logged before anything runs. */
  void start(ExecRequest request, List<Fd> streams, boolean foreground) {
    List<String> words =
        request.words().stream().map(session.secrets()::replaceWithPlaceholders).toList();
    Map<String, String> variables = new TreeMap<>(request.variables());
    variables.replaceAll((_, value) -> session.secrets().replaceWithPlaceholders(value));
    Plan plan = planFor(session.plan(), request.folder(), variables);
    Set<String> names = variables.isEmpty() ? null : variables.keySet();
    record("call", "command", words, "folder", plan.folder(), "variables", names);

    session.fileServices().hidden().catchUp();
    refusedBefore = session.traffic().refusals();

    try {
      job().start(plan, words, streams, foreground);
    } catch (IOException | BermException e) {
      BermException failure = explain(plan, words, e);
      record("result", "status", failure.status(), "error", failure.getMessage());
      throw failure;
    }
    timeout = request.timeout();
    started();
  }

  private void record(String event, @Nullable Object... keysAndValues) {
    Map<String, Object> fields = Json.object("call", number);
    fields.putAll(Json.object(keysAndValues));
    session.log().record(event, fields);
  }

  private synchronized void started() {
    if (state == State.NEW && timeout == 0) {
      state = State.RUNNING;
    } else if (state == State.NEW) {
      enter(State.RUNNING, TimeUnit.MILLISECONDS.toNanos(timeout));
    }
  }

  private BermException explain(Plan plan, List<String> words, Exception cause) {
    if (!(cause instanceof IOException failure)) {
      return (BermException) cause;
    }
    String program = words.getFirst();
    if (!(failure instanceof Errno errno)
        || errno.step().isEmpty()
        || errno.step().equals("fork")) {
      kill();
      String remedy = "the sandbox may be at its limit of processes, so end some";
      return sandbox
          .whyEnded()
          .map(BermException::new)
          .orElseGet(() -> new BermException("start " + program, failure, remedy));
    }
    CommandRules rules = session.resolved().policy().commands();
    return rules
        .forbidding(List.of(CommandRules.lastName(program)), words.subList(1, words.size()))
        .map(rule -> StartFailure.denied(program, rule))
        .orElseGet(() -> StartFailure.explain(session.resolved(), plan, program, failure));
  }

  /** Sends TERM to the command's group. Its tree is killed when it ends, or after a moment. */
  public synchronized void terminate() {
    if (state == State.RUNNING) {
      job().signal(Signal.TERM.number(), true);
      job().signal(Signal.CONT.number(), true);
      enter(State.ASKED_TO_END, GRACE_NANOS);
    } else if (state == State.NEW) {
      kill();
    }
  }

  synchronized void signal(Signal sent) {
    if (state == State.RUNNING) {
      job().signal(sent.number(), true);
    }
  }

  /** Kills the command and all that it started, unless it has ended by itself. */
  public synchronized void kill() {
    if (state != State.OVER && state != State.DYING) {
      reaper.endTree();
      enter(State.DYING, KILL_NANOS);
    }
  }

  private void enter(State next, long nanos) {
    state = next;
    deadline = OptionalLong.of(sandbox.clock().nanoTime() + nanos);
  }

  /** Poll this for reading, for no longer than {@link #pollTimeout}, before each step. */
  Fd socket() {
    return reaper.socket();
  }

  /** In milliseconds. It is short, so that a deadline that another thread sets is noticed. */
  synchronized int pollTimeout() {
    return deadline.isEmpty()
        ? SLICE_MILLIS
        : Math.clamp(
            (deadline.getAsLong() - sandbox.clock().nanoTime()) / 1_000_000 + 1, 0, SLICE_MILLIS);
  }

  /** Returns false once the call is over. */
  boolean step(boolean readable, IntConsumer onStop) {
    if (readable) {
      Reaper.Event report = reaper.next();
      if (report.kind() == Reaper.EventKind.STOPPED) {
        onStop.accept(report.number());
      } else {
        handle(report);
      }
    }
    boolean going = checkDeadline();
    if (!going) {
      // So that the gate's notices reach this command's output.
      session.fileServices().gate().ifPresent(GateSession::flush);
    }
    return going;
  }

  private synchronized void handle(Reaper.Event report) {
    lostReaper |= report.kind() == Reaper.EventKind.GONE && state == State.RUNNING;
    if (report.kind() != Reaper.EventKind.GONE) {
      signal = report.kind() == Reaper.EventKind.KILLED ? report.number() : 0;
      status = signal == 0 ? report.number() : 128 + signal;
    }
    if (report.kind() == Reaper.EventKind.GONE || state == State.RUNNING) {
      state = State.OVER;
    } else {
      kill();
    }
  }

  private synchronized boolean checkDeadline() {
    if (deadline.isPresent() && deadline.getAsLong() - sandbox.clock().nanoTime() <= 0) {
      if (state == State.RUNNING) {
        timedOut = true;
        terminate();
      } else if (state == State.ASKED_TO_END) {
        kill();
      } else {
        state = State.OVER;
      }
    }
    return state != State.OVER;
  }

  /** Drives the call until it is over. */
  void await() {
    try {
      boolean going = true;
      while (going) {
        going = step(Poll.one(socket(), Poll.READ, pollTimeout()), _ -> {});
      }
    } catch (Errno e) {
      sandbox.abort(); // the command can no longer be supervised
    }
  }

  /** Has the reaper drain the outputs that the command's descendants may go on writing to. */
  void discard(List<Fd> outputs) {
    reaper.discard(outputs);
  }

  /** Logs the result. Call it once, when the call is over. */
  ExecResult finish() {
    List<String> warnings = new ArrayList<>();
    if (timedOut) {
      warnings.add(
          "the command reached its timeout of "
              + Quantity.formatMillis(timeout)
              + ", and was ended with all that it had started");
    } else if (status == 128 + SIGKILL) {
      sandbox.whyKilled(lostReaper).ifPresent(warnings::add);
    }
    int shown = timedOut ? ExitStatus.TIMED_OUT : status;
    Integer killer = signal == 0 ? null : signal;
    record("result", "status", shown, "signal", killer, "timed_out", timedOut ? true : null);
    List<NetworkAudit.Refusal> refused = session.traffic().refusedSince(refusedBefore);
    return new ExecResult(
        shown, signal, timedOut, warnings, RunResult.lines(refused, session.log().id()));
  }

  /** Ends the command's tree if the call is not over. */
  @Override
  public void close() {
    try (reaper) {
      kill();
      if (checkDeadline()) {
        await();
      }
    } finally {
      sandbox.remove(this);
    }
  }

  /** The sandbox's plan, with one command's own folder and variables. */
  private static Plan planFor(Plan plan, String folder, Map<String, String> variables) {
    FilePath start = plan.folder().resolve(folder);
    if (variables.isEmpty() && start.equals(plan.folder())) {
      return plan;
    }
    Map<String, String> all = new HashMap<>(variables);
    all.putIfAbsent("PWD", start.toString());
    return plan.withFolders(start, plan.stateFolder()).plus(List.of(), all);
  }
}
