package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.server.HostedSandbox;
import dev.berm.server.HttpError;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Keeps a pod's sandbox running or frozen, as its lease and the clock say. */
final class SupervisedSandbox {
  /** How long a sandbox stays frozen for the snapshot of a server that has died. */
  private static final Duration HOLD = Duration.ofSeconds(10);

  /** One server may forward a request before another has told this pod of the resume. */
  private static final Duration RESUME_WAIT = Duration.ofSeconds(2);

  private final HostedSandbox sandbox;

  /** By token. True extends a hold, and false releases it. */
  private final Map<String, BlockingQueue<Boolean>> holds = new ConcurrentHashMap<>();

  private volatile Lease lease;
  private volatile boolean paused;
  private boolean over;

  SupervisedSandbox(HostedSandbox sandbox, Lease lease) {
    this.sandbox = sandbox;
    this.lease = lease;
    sandbox.endAfter(lease.info());
  }

  HostedSandbox sandbox() {
    return sandbox;
  }

  Lease lease() {
    return lease;
  }

  HostedSandbox awaitRunning() throws InterruptedException {
    Instant end = Instant.now().plus(RESUME_WAIT);
    while (paused && Instant.now().isBefore(end)) {
      Thread.sleep(10);
    }
    if (paused || !sandbox.isOpen()) {
      throw HttpError.gone();
    }
    return sandbox;
  }

  synchronized void renew(Lease next) {
    if (over || !sandbox.isOpen()) {
      throw HttpError.gone();
    }
    if (next.revision() >= lease.revision()) {
      follow(next);
      if (!paused) {
        sandbox.endAfter(next.info());
      }
      if (!next.info().end().equals(lease.info().end())) {
        sandbox.logNewEnd(next.info().end());
      }
      lease = next;
    }
  }

  private void follow(Lease next) {
    if (next.paused().isPresent() && !paused) {
      freezeAndFlush();
      paused = true;
      sandbox.pause();
      sandbox.logChange("pause");
    } else if (next.paused().isEmpty() && paused) {
      sandbox.thaw();
      paused = false;
      sandbox.logChange("resume");
    }
  }

  private void freezeAndFlush() {
    sandbox.freeze();
    try {
      HomeVolume.flush();
    } catch (BermException e) {
      sandbox.thaw();
      throw e;
    }
  }

  /** Pauses it at its timeout, if it asked for that. Returns why the pod must end, if it must. */
  synchronized Optional<String> checkClock() {
    try {
      follow(lease);
      over = paused ? !lease.isFrozen() : lease.isOver();
    } catch (HttpError | BermException _) {
      over = true; // its files stay on the volume all the same
    }
    String cause = lease.isOver() ? "its timeout has passed" : "it was paused with only its files";
    return over ? Optional.of(cause) : Optional.empty();
  }

  /** Returns once it is frozen for a snapshot. Other holds and pauses wait for the release. */
  void hold(String token) throws InterruptedException {
    CompletableFuture<Boolean> frozen = new CompletableFuture<>();
    // HostedSandbox wants the thread that freezes to thaw.
    Thread.ofPlatform().daemon().start(() -> keepFrozen(token, frozen));
    try {
      frozen.get();
    } catch (ExecutionException e) {
      throw (RuntimeException) e.getCause();
    }
  }

  private synchronized void keepFrozen(String token, CompletableFuture<Boolean> frozen) {
    try {
      if (paused || over) {
        throw new HttpError(409, "the sandbox has been paused; connect to it first");
      }
      freezeAndFlush();
    } catch (RuntimeException e) {
      frozen.completeExceptionally(e);
      return;
    }
    BlockingQueue<Boolean> messages = new LinkedBlockingQueue<>();
    holds.put(token, messages);
    frozen.complete(true);
    try {
      for (Boolean more = true; more != null && more; ) {
        more = messages.poll(HOLD.toSeconds(), TimeUnit.SECONDS);
      }
    } catch (InterruptedException _) {
      // The pod is ending.
    } finally {
      holds.remove(token);
      sandbox.thaw();
    }
  }

  /** Extends or releases a hold. Throws if it has lapsed, since the files may then have changed. */
  void continueHold(String token, boolean more) {
    BlockingQueue<Boolean> messages = holds.get(token);
    if (messages == null) {
      throw new HttpError(503, "the sandbox has run on during its snapshot; try again");
    }
    messages.add(more);
  }
}
