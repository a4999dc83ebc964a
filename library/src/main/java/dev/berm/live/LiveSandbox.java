package dev.berm.live;

import dev.berm.BermException;
import dev.berm.backend.Ending;
import dev.berm.backend.Sandbox;
import dev.berm.control.ControlServer;
import dev.berm.run.Occupant;
import dev.berm.run.Outcome;
import dev.berm.run.Run;
import dev.berm.run.Setup;
import dev.berm.run.Site;
import dev.berm.secret.Vault;
import dev.berm.settings.Key;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A sandbox that takes any number of calls, from any thread. A thread of its own supervises it. */
public final class LiveSandbox implements AutoCloseable {
  private static final long LAST_CALLS_MILLIS = 5000;

  /** The first process reports a limit as it exits, a moment before or after a call ends. */
  private static final long NEWS_MILLIS = 50;

  private final CompletableFuture<Site> ready = new CompletableFuture<>();
  private final CompletableFuture<String> emptied = new CompletableFuture<>();
  private final CompletableFuture<Outcome> ended = new CompletableFuture<>();
  private final CountDownLatch over = new CountDownLatch(1);
  private final Set<Call> calls = new HashSet<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("berm-call").factory());
  private long count;
  private long lastUse = System.nanoTime();
  private @Nullable String closing;

  private LiveSandbox() {}

  /** The label stands in the log where a single run has its command. */
  public static LiveSandbox open(
      Setup setup,
      List<String> label,
      Optional<String> earlier,
      boolean trace,
      Consumer<String> warn) {
    LiveSandbox sandbox = new LiveSandbox();
    Occupant occupant =
        new Occupant() {
          @Override
          public List<String> command(Vault vault) {
            return label;
          }

          @Override
          public Ending occupy(Site site) {
            return sandbox.supervise(site);
          }
        };
    Thread.ofPlatform()
        .daemon()
        .name("berm-sandbox")
        .start(() -> sandbox.live(() -> Run.execute(setup, occupant, earlier, trace, warn)));
    sandbox.site();
    return sandbox;
  }

  private void live(Supplier<Outcome> run) {
    try {
      ended.complete(run.get());
    } catch (RuntimeException | Error e) {
      ready.completeExceptionally(e);
      ended.completeExceptionally(e);
    } finally {
      threads.shutdown();
      over.countDown();
    }
  }

  private Ending supervise(Site site) {
    Sandbox sandbox = site.stage().sandbox();
    sandbox.confineForCalls();
    try (ControlServer _ = site.listen(() -> stop("it was stopped"))) {
      ready.complete(site);
      Ending ending = sandbox.await(_ -> {});
      boolean asked = !refuseCalls(cause(site, ending));
      emptied.complete(whyEnded().orElseThrow());
      awaitCalls();
      return asked && !ending.limits().contains(Key.TIMEOUT)
          ? new Ending(0, 0, ending.limits())
          : ending;
    }
  }

  private static String cause(Site site, Ending ending) {
    return site.setup().policy().limits().stream()
        .filter(limit -> ending.limits().contains(limit.key()))
        .reduce((_, later) -> later)
        .map(Outcome::reached)
        .orElse("it was killed, or its log could not be written");
  }

  private static <T> T result(CompletableFuture<T> future) {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof BermException refusal ? refusal : e;
    }
  }

  public Site site() {
    return result(ready);
  }

  /** For work that ends with a call or with the sandbox. */
  ExecutorService threads() {
    return threads;
  }

  /** The caller must close it. */
  synchronized Call newCall() {
    requireOpen();
    try {
      Call call = new Call(this, site(), ++count, site().stage().sandbox().warden());
      calls.add(call);
      return call;
    } catch (IOException e) {
      throw new BermException("reach the sandbox", e, "close some files, or open another sandbox");
    }
  }

  public synchronized void requireOpen() {
    if (closing != null) {
      throw new BermException(whyEnded().orElseThrow());
    }
  }

  synchronized void leave(Call call) {
    calls.remove(call);
    lastUse = System.nanoTime();
    notifyAll();
  }

  /** How long no call has been running. */
  public synchronized long idleNanos() {
    return calls.isEmpty() ? System.nanoTime() - lastUse : 0;
  }

  /** Empty while the sandbox takes calls. */
  public synchronized Optional<String> whyEnded() {
    return Optional.ofNullable(closing).map(cause -> "the sandbox has ended: " + cause);
  }

  /** What may lie behind a SIGKILL. */
  Optional<String> whyKilled() {
    emptied.copy().completeOnTimeout("", NEWS_MILLIS, TimeUnit.MILLISECONDS).join();
    return whyEnded()
        .or(() ->
            site().setup().policy().limits().stream()
                .filter(limit -> limit.key() == Key.MEMORY)
                .filter(limit -> site().stage().sandbox().hasReached(limit.key()))
                .findFirst()
                .map(Outcome::reached));
  }

  /** Returns false if they are being refused already. */
  private synchronized boolean refuseCalls(String cause) {
    boolean first = closing == null;
    closing = first ? cause : closing;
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

  private synchronized List<Call> running() {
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
      site().log().record("change", Json.object("action", "end", "reason", cause));
    } finally {
      running().forEach(Call::terminate);
      awaitCalls();
      site().stage().sandbox().finish();
    }
  }

  void abort() {
    site().stage().sandbox().kill();
  }

  /** Whether the sandbox has ended within some time, and its log is complete. */
  public boolean awaitEnd(long nanos) throws InterruptedException {
    return over.await(nanos, TimeUnit.NANOSECONDS);
  }

  void whenEnded(Runnable action) {
    CompletableFuture<?> _ = ended.whenComplete((_, _) -> action.run());
  }

  /** Waits for the end, and throws what went wrong on the way. */
  public Outcome outcome() {
    return result(ended);
  }

  @Override
  public void close() {
    try {
      stop("it was closed");
    } finally {
      outcome();
    }
  }
}
