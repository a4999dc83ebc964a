package dev.berm.session.exec;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.backend.ExitStatus;
import dev.berm.backend.Freezer;
import dev.berm.backend.ResourceUsage;
import dev.berm.backend.RunningSandbox;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Fd;
import dev.berm.core.rules.Limit;
import dev.berm.os.Diagnostics;
import dev.berm.policy.secret.SecretStore;
import dev.berm.session.RunRequest;
import dev.berm.session.RunResult;
import dev.berm.session.Session;
import dev.berm.session.Workload;
import dev.berm.session.control.ControlConnection;
import dev.berm.session.control.ControlServer;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A sandbox that takes any number of calls, from any thread. A thread of its own supervises it. */
public final class LiveSandbox implements AutoCloseable {
  private static final long LAST_CALLS_MILLIS = 5000;

  /** berm-init reports a limit as it exits, a moment before or after a call ends. */
  private static final long LIMIT_REPORT_MILLIS = 50;

  private static final long END_REPORT_MILLIS = 3000;

  private final CompletableFuture<Session> ready = new CompletableFuture<>();
  private final CompletableFuture<String> emptied = new CompletableFuture<>();
  private final CompletableFuture<RunResult> ended = new CompletableFuture<>();
  private final CompletableFuture<RunningSandbox> confined = new CompletableFuture<>();
  private final CountDownLatch over = new CountDownLatch(1);
  private final Set<Execution> calls = new HashSet<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("berm-call").factory());
  private final List<RunFolder> names = new ArrayList<>();
  private final CommandClock clock = new CommandClock();
  private @Nullable ControlServer control;
  private long count;
  private long lastUse = System.nanoTime();
  private @Nullable String endReason;

  private LiveSandbox() {}

  /** The log shows the label in place of a command. */
  public static LiveSandbox open(
      HostEnvironment host, RunRequest request, List<String> label, Diagnostics diagnostics) {
    LiveSandbox sandbox = new LiveSandbox();
    Workload workload =
        new Workload() {
          @Override
          public List<String> command(SecretStore store) {
            return label;
          }

          @Override
          public ExitStatus run(Session session) {
            return sandbox.supervise(session);
          }
        };
    Thread.ofPlatform()
        .daemon()
        .name("berm-sandbox")
        .start(() ->
            sandbox.complete(() -> Session.run(host, request, (_, _) -> workload, diagnostics)));
    sandbox.session();
    return sandbox;
  }

  private void complete(Supplier<RunResult> run) {
    try {
      RunResult result;
      try {
        result = run.get();
      } finally {
        releaseNames();
      }
      ended.complete(result);
    } catch (RuntimeException | Error e) {
      ready.completeExceptionally(e);
      ended.completeExceptionally(e);
    } finally {
      threads.shutdown();
      over.countDown();
    }
  }

  private ExitStatus supervise(Session session) {
    RunningSandbox sandbox = session.sandbox().confineForCalls();
    confined.complete(sandbox);
    try (ControlServer server = session.listen(() -> stop("it was stopped"))) {
      control = server;
      ready.complete(session);
      ExitStatus status = sandbox.await(_ -> {});
      boolean asked = !refuseCalls(cause(session, status));
      emptied.complete(whyEnded().orElseThrow());
      awaitCalls();
      return asked && !status.limits().contains(Limit.Kind.TIMEOUT)
          ? new ExitStatus(0, 0, status.limits())
          : status;
    }
  }

  private static String cause(Session session, ExitStatus status) {
    return session.resolved().policy().limits().stream()
        .filter(limit -> status.limits().contains(limit.kind()))
        .reduce((_, later) -> later)
        .map(RunResult::reached)
        .orElse("it was killed, or its log could not be written");
  }

  private static <T> T result(CompletableFuture<T> future) {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof BermException refusal ? refusal : e;
    }
  }

  public Session session() {
    return result(ready);
  }

  /**
   * Lets {@code berm exec} and {@code berm down} reach the sandbox by a name until it ends.
   *
   * @param warnings what {@code berm down} prints
   */
  public synchronized void share(String name, Supplier<List<String>> warnings) {
    requireOpen();
    try {
      ControlServer server = requireNonNull(control);
      names.add(SandboxName.take(session().resolved().host(), name, server.awaitSocket()));
      server.acceptCommands((client, request) -> serve(client, name, request, warnings));
    } catch (IOException e) {
      throw new BermException(
          "name the sandbox \"" + name + '"',
          e,
          "make room in Berm's state folder, or set XDG_STATE_HOME");
    }
  }

  private void serve(
      ControlConnection client,
      String name,
      MessageFraming.Frame request,
      Supplier<List<String>> warnings)
      throws IOException {
    if (!request.words().getFirst().equals("down")) {
      new ExecConnection(this, name, client).execute(request);
      return;
    }
    request.fds().forEach(Fd::close);
    stop("berm down ended it");
    RunResult result = awaitResult();
    warnings.get().forEach(line -> client.say(line, true));
    result.lastLine().ifPresent(line -> client.say(line, true));
    client.send("exit", 0, 0);
  }

  private synchronized void releaseNames() {
    refuseCalls("it failed");
    names.forEach(RunFolder::close);
  }

  /** See {@link ControlServer#awaitClients}. */
  public void awaitClients() {
    requireNonNull(control).awaitClients();
  }

  CommandClock clock() {
    return clock;
  }

  /** See {@link Freezer#freeze}. */
  public void freeze() throws IOException {
    confined.join().freezer().freeze();
  }

  /** For a freeze that lasts: stops the commands' timeouts, and cancels the sandbox's. */
  public void hold() throws IOException {
    clock.stop();
    confined.join().freezer().hold();
  }

  public void thaw() throws IOException {
    clock.start();
    confined.join().freezer().thaw();
  }

  /** See {@link RunningSandbox#setTimeout}. */
  public void setTimeout(long millis) throws IOException {
    confined.join().setTimeout(millis);
  }

  /** For work that ends with a call or with the sandbox. */
  ExecutorService threads() {
    return threads;
  }

  /** The caller must close it. */
  synchronized Execution newExecution() {
    requireOpen();
    try {
      Execution execution = new Execution(this, session(), ++count, confined.join().newReaper());
      calls.add(execution);
      return execution;
    } catch (IOException e) {
      throw new BermException("reach the sandbox", e, "close some files, or open another sandbox");
    }
  }

  public synchronized void requireOpen() {
    if (endReason != null) {
      throw new BermException(whyEnded().orElseThrow());
    }
  }

  synchronized void remove(Execution execution) {
    calls.remove(execution);
    lastUse = System.nanoTime();
    notifyAll();
  }

  public ResourceUsage usage() throws IOException {
    return confined.join().usage();
  }

  /** How long no call has been running. */
  public synchronized long idleNanos() {
    return calls.isEmpty() ? System.nanoTime() - lastUse : 0;
  }

  /** How many calls there have been. Empty while one is starting or running. */
  public synchronized OptionalLong finishedCalls() {
    return calls.isEmpty() ? OptionalLong.of(count) : OptionalLong.empty();
  }

  /** Empty while the sandbox takes calls. */
  public synchronized Optional<String> whyEnded() {
    return Optional.ofNullable(endReason).map(cause -> "the sandbox has ended: " + cause);
  }

  /**
   * The likely cause of a SIGKILL: the end of the sandbox, or its memory limit.
   *
   * @param lostReaper nearly always means that the sandbox is ending, which a busy machine delays
   */
  Optional<String> whyKilled(boolean lostReaper) {
    long patience = lostReaper ? END_REPORT_MILLIS : LIMIT_REPORT_MILLIS;
    emptied.copy().completeOnTimeout("", patience, TimeUnit.MILLISECONDS).join();
    return whyEnded()
        .or(() ->
            session().resolved().policy().limits().stream()
                .filter(limit -> limit.kind() == Limit.Kind.MEMORY)
                .filter(limit -> confined.join().hasReached(limit.kind()))
                .findFirst()
                .map(RunResult::reached));
  }

  /** Returns false if calls are being refused already. */
  private synchronized boolean refuseCalls(String cause) {
    boolean first = endReason == null;
    endReason = first ? cause : endReason;
    return first;
  }

  private synchronized void awaitCalls() {
    long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(LAST_CALLS_MILLIS);
    boolean interrupted = false;
    while (!calls.isEmpty() && end - System.nanoTime() > 0) {
      try {
        TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized List<Execution> running() {
    return List.copyOf(calls);
  }

  public void stopIfIdle(long nanos) {
    String cause = "it was idle";
    boolean idle;
    synchronized (this) { // no call may slip in between
      idle = calls.isEmpty() && idleNanos() >= nanos && refuseCalls(cause);
    }
    if (idle) {
      end(cause);
    }
  }

  /** Gives running commands a moment to end, and then ends everything. */
  public void stop(String cause) {
    if (refuseCalls(cause)) {
      end(cause);
    }
  }

  private void end(String cause) {
    try {
      session().log().record("change", Json.object("action", "end", "reason", cause));
    } finally {
      // A frozen command would never act on TERM.
      running().forEach(clock.start() ? Execution::kill : Execution::terminate);
      awaitCalls();
      confined.join().finish();
    }
  }

  void abort() {
    confined.join().kill();
  }

  /** Whether the sandbox has ended within some time, and its log is complete. */
  public boolean awaitEnd(long nanos) throws InterruptedException {
    return over.await(nanos, TimeUnit.NANOSECONDS);
  }

  /** Waits for the end, and throws the run's failure, if any. */
  public RunResult awaitResult() {
    return result(ended);
  }

  @Override
  public void close() {
    try {
      stop("it was closed");
    } finally {
      awaitResult();
    }
  }
}
