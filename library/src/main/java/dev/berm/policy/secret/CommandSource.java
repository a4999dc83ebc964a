package dev.berm.policy.secret;

import dev.berm.BermException;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A value that a command prints. It runs again when a request finds the value out of date. */
final class CommandSource implements SecretSource {
  /** A value, and the time until which it may be used. */
  static final class Output {
    private final String value;
    private final long until;

    Output(String value, long until) {
      this.value = value;
      this.until = until;
    }
  }

  interface Fetch {
    Output run() throws IOException;
  }

  /** The wait after a useless renewal: a sandbox can provoke 401s, and a command may prompt. */
  private static final long PAUSE_MILLIS = 30_000;

  private final Fetch fetch;
  private Output latest;
  private boolean rejected;
  private long pausedUntil;
  private Optional<CompletableFuture<Optional<String>>> running = Optional.empty();

  CommandSource(Fetch fetch) throws IOException {
    this.fetch = fetch;
    this.latest = fetch.run();
  }

  @Override
  public synchronized Optional<String> value() {
    return Optional.of(latest.value);
  }

  @Override
  public synchronized void rejected(String value) {
    rejected |= value.equals(latest.value);
  }

  @Override
  public synchronized Optional<CompletableFuture<Optional<String>>> renewal() {
    long now = System.currentTimeMillis();
    if (running.isEmpty() && (rejected || now >= latest.until) && now >= pausedUntil) {
      Executor ownThread = Thread.ofPlatform().daemon()::start;
      running = Optional.of(CompletableFuture.supplyAsync(this::renew, ownThread));
    }
    return running;
  }

  private Optional<String> renew() {
    try {
      finishRenewal(Optional.of(fetch.run()));
      return Optional.empty();
    } catch (IOException | BermException e) {
      finishRenewal(Optional.empty());
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  private synchronized void finishRenewal(Optional<Output> output) {
    long now = System.currentTimeMillis();
    if (output.isEmpty()
        || output.get().until <= now
        || (rejected && output.get().value.equals(latest.value))) {
      pausedUntil = now + PAUSE_MILLIS;
    }
    latest = output.orElse(latest);
    rejected = false;
    running = Optional.empty();
  }
}
