package dev.berm.network.inspect;

import dev.berm.core.gateway.Inspector;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.NetworkAudit;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.secret.SecretStore;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * Loads the {@link HttpInspector}, and with it Netty and the JDK's cryptography, beside the
 * command. Only a connection that is to be intercepted waits for that.
 */
public final class LazyInspector implements Inspector {
  private static final long DELAY_NANOS = 50_000_000;

  private final EffectivePolicy policy;
  private final SecretStore store;
  private final NetworkAudit audit;
  private final Optional<InterceptionContext> tls;
  private final AtomicBoolean started = new AtomicBoolean();
  private final CompletableFuture<HttpInspector> inspector = new CompletableFuture<>();
  private volatile boolean released;

  public LazyInspector(
      EffectivePolicy policy,
      SecretStore store,
      NetworkAudit audit,
      Optional<InterceptionContext> tls) {
    this.policy = policy;
    this.store = store;
    this.audit = audit;
    this.tls = tls;
  }

  /** Loads a little later, so that neither the command's start nor a brief command is slowed. */
  public void loadSoon() {
    tls.ifPresent(context ->
        Thread.ofPlatform()
            .daemon()
            .start(() -> {
              LockSupport.parkNanos(DELAY_NANOS);
              if (!released) {
                load(context);
              }
            }));
  }

  @Override
  public void prepare(Endpoint to) {
    if (tls.isPresent() && !started.get() && inspects(to)) {
      load(tls.get());
    }
  }

  /** Netty and the JDK's cryptography share few classes, so each gets a thread. */
  private void load(InterceptionContext context) {
    if (started.getAndSet(true)) {
      return;
    }
    Thread.ofPlatform().daemon().start(new FutureTask<>(context::warmUp));
    inspector.completeAsync(
        () -> new HttpInspector(policy, store, audit, context),
        task ->
            Thread.ofPlatform()
                .daemon()
                .start(() -> {
                  task.run();
                  inspector.join().warmUp();
                }));
  }

  @Override
  public boolean inspects(Endpoint to) {
    return policy.inspects(to);
  }

  @Override
  public Runnable take(Handover connection, Runnable onClose) throws IOException {
    load(tls.orElseThrow(() -> new IOException("this run has no authority for TLS")));
    return inspector.join().take(connection, onClose);
  }

  /** See {@link HttpInspector#finishLogins}. */
  public void finishLogins() {
    if (inspector.state() == Future.State.SUCCESS) {
      inspector.resultNow().finishLogins();
    }
  }

  /** Ends the inspector's threads, now or once it has loaded. */
  public void release() {
    released = true;
    CompletableFuture<?> _ = inspector.thenAccept(HttpInspector::release);
  }
}
