package dev.berm.api;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.Diagnostics;
import dev.berm.session.ForegroundCommand;
import dev.berm.session.RunRequest;
import dev.berm.session.RunResult;
import dev.berm.session.Session;
import dev.berm.session.exec.HeadTailBuffer;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.session.exec.OutputCapture;
import dev.berm.session.exec.PipedProcess;
import dev.berm.state.HostEnvironment;
import dev.berm.tools.Toolbox;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A live sandbox, in which any number of commands run. They share its files, its {@code /tmp} and
 * its localhost, and what they leave running lasts until it is closed or this JVM ends. Any thread
 * may use it.
 *
 * <p>Whatever Berm refuses or fails to do is a {@link BermException}, whose message names the cause
 * and the remedy.
 */
public final class Sandbox implements AutoCloseable {
  private static final int MAX_LAST_WORDS = 100;
  private static final long MIN_WAIT_NANOS = 10_000_000;

  private final LiveSandbox live;
  private final Run run;
  private final Deque<String> messages;
  private final List<Thread> listeners = new CopyOnWriteArrayList<>();
  private @Nullable Tools tools;

  private Sandbox(LiveSandbox live, Deque<String> messages) {
    this.live = live;
    this.messages = messages;
    HostEnvironment host = live.session().resolved().host();
    this.run = new Run(host, RunLog.of(host, live.session().log().id()));
  }

  /** Builds a sandbox, whose warnings go to {@link System#err}. */
  public static Sandbox open(Policy policy) {
    return open(policy, "sandbox", line -> System.err.println("berm: " + line));
  }

  /**
   * Builds a sandbox.
   *
   * @param label what {@code berm runs} shows in place of a command
   * @param warnings takes lines for the user, from any thread; they are safe to print
   */
  public static Sandbox open(Policy policy, String label, Consumer<String> warnings) {
    Deque<String> messages = new ConcurrentLinkedDeque<>();
    Diagnostics diagnostics =
        line -> {
          messages.add(line);
          if (messages.size() > MAX_LAST_WORDS) {
            messages.poll();
          }
          warnings.accept(TerminalEscaper.escape(line));
        };
    LiveSandbox live =
        LiveSandbox.open(policy.host, policy.request, OsText.split(label, ' '), diagnostics);
    messages.clear();
    return new Sandbox(live, messages);
  }

  /**
   * Does what {@code berm run} does: one command gets a sandbox of its own, and this process's
   * standard streams, terminal and signals, for good. If the user's Ctrl-C ends the command, it
   * ends this process too.
   *
   * @param warnings takes lines that the user must see
   * @param advice takes the others, such as what was refused and how to allow it
   * @return the command's exit status
   */
  public static int runInForeground(
      Policy policy, List<String> command, Consumer<String> warnings, Consumer<String> advice) {
    return runInForeground(policy, command, warnings, advice, _ -> {});
  }

  /**
   * Like {@link #runInForeground(Policy, List, Consumer, Consumer)}, with a last step.
   *
   * @param completed takes the run's id once the run is over, unless the user cut it short
   * @return the command's exit status
   */
  public static int runInForeground(
      Policy policy,
      List<String> command,
      Consumer<String> warnings,
      Consumer<String> advice,
      Consumer<String> completed) {
    RunRequest request = policy.request.running(Command.of(command).order.words());
    RunResult result =
        Session.run(
            policy.host,
            request,
            ForegroundCommand::orDetached,
            line -> warnings.accept(TerminalEscaper.escape(line)));
    result.advice().forEach(line -> advice.accept(TerminalEscaper.escape(line)));
    result.lastLine().ifPresent(advice);
    Optional<String> resume = result.resume().map(TerminalEscaper::escape);
    if (result.cutShort()) {
      resume.ifPresent(advice); // the signal may end this process
    }
    result.reraiseSignal().run();
    if (!result.cutShort()) {
      completed.accept(result.id());
      result.retry().forEach(line -> advice.accept(TerminalEscaper.escape(line)));
      resume.ifPresent(advice);
    }
    return result.status();
  }

  /** Runs a program with these arguments. See {@link #run(Command)}. */
  public Result run(String... words) throws InterruptedException {
    return run(Command.of(words));
  }

  /**
   * Runs a command and waits for it, though not for what it leaves running.
   *
   * @throws BermException with the status 127 or 126 if the program is missing or cannot be run
   * @throws InterruptedException once the command and all that it started have been ended
   */
  public Result run(Command command) throws InterruptedException {
    HeadTailBuffer output = new HeadTailBuffer(command.limit, 0);
    HeadTailBuffer errors = new HeadTailBuffer(command.limit, 0);
    List<OutputCapture.Sink> sinks = command.merged ? List.of(output) : List.of(output, errors);
    return new Result(OutputCapture.run(live, command.order, command.input, sinks), output, errors);
  }

  /**
   * Starts a command with pipes for its three streams. {@link Process#destroy} sends TERM to its
   * process group, and kills all that it started once it ends, or after two seconds. {@link
   * Process#destroyForcibly} does that at once. Its id and handle are the host's.
   *
   * @throws BermException with the status 127 or 126 if the program is missing or cannot be run
   */
  public Process start(Command command) {
    if (command.input.length > 0) {
      throw new BermException("a process takes its input from getOutputStream(); write it there");
    }
    return PipedProcess.start(live, command.order, command.merged);
  }

  /** {@return the tools for a model, which work in this sandbox} */
  public synchronized Tools tools() {
    if (tools == null) {
      tools = new Tools(new Toolbox(live));
    }
    return tools;
  }

  /**
   * Passes every event to a listener, from the first, in order, on a thread of its own. A slow one
   * delays nothing but {@link #close}, which returns after it has had the last.
   */
  public void listen(Consumer<Event> listener) {
    listeners.add(
        Thread.ofPlatform().daemon().name("berm-listener").start(() -> run.follow(listener)));
  }

  /** {@return this sandbox as a run, by which it is steered, and its held changes are reached} */
  public Run asRun() {
    return run;
  }

  /** Lets {@code berm exec NAME} and {@code berm down NAME} reach this sandbox until it ends. */
  public void share(String name) {
    live.share(name, () -> List.copyOf(messages));
  }

  /** Waits until the sandbox has ended. It ends it once no command has run for the given time. */
  public void awaitEnd(Duration idle) throws InterruptedException {
    long limit = TimeUnit.NANOSECONDS.convert(idle);
    while (!live.awaitEnd(Math.max(MIN_WAIT_NANOS, limit - live.idleNanos()))) {
      live.stopIfIdle(limit);
    }
  }

  /** {@return whether it takes commands} A limit or a user can end it. */
  public boolean isOpen() {
    return live.whyEnded().isEmpty();
  }

  /** Sends TERM to running commands, ends everything inside, and completes the log. */
  @Override
  public void close() {
    try {
      live.close();
    } finally {
      live.awaitClients();
      for (Thread listener : listeners) {
        try {
          if (!listener.equals(Thread.currentThread())) {
            listener.join();
          }
        } catch (InterruptedException e) {
          Thread.currentThread().interrupt();
        }
      }
    }
  }
}
