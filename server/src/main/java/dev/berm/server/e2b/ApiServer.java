package dev.berm.server.e2b;

import dev.berm.BermException;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.os.Diagnostics;
import dev.berm.server.ApiKeyStore;
import dev.berm.server.SandboxLifecycle;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.Templates;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Serves E2B's API over a registry of sandboxes, and ends the sandboxes that expire. */
public final class ApiServer implements AutoCloseable {
  private static final Duration GRACE = Duration.ofSeconds(10);
  private static final int MAX_REMEMBERED_LINES = 1000;

  private final ApiKeyStore keys;
  private final SandboxRegistry registry;
  private final Diagnostics diagnostics;
  private final SandboxLifecycle lifecycle;
  private final AuthRouter router;
  private final HttpListener listener;
  private final String url;

  /** Starts listening. */
  public ApiServer(
      ListenAddress address,
      ApiKeyStore keys,
      Templates templates,
      SandboxRegistry registry,
      Optional<String> domain,
      Diagnostics diagnostics) {
    this.keys = keys;
    this.registry = registry;
    this.diagnostics = diagnostics;
    Metrics metrics = new Metrics(registry);
    lifecycle = new SandboxLifecycle(registry, templates, diagnostics);
    router = new AuthRouter(keys, templates, registry, lifecycle, metrics, domain);
    listener =
        new HttpListener(address.socket(), address.tls(), router, metrics::answered, diagnostics);
    url =
        (address.tls().isPresent() ? "https://" : "http://")
            + new Endpoint(HostName.of(address.socket().getAddress()), listener.port());
  }

  /** Every sandbox of a template reports the same warnings. */
  public static Diagnostics withoutRepeats(Diagnostics diagnostics) {
    Set<String> reported = ConcurrentHashMap.newKeySet();
    return line -> {
      if (reported.size() > MAX_REMEMBERED_LINES) {
        reported.clear();
      }
      if (reported.add(line)) {
        diagnostics.report(line);
      }
    };
  }

  public String url() {
    return url;
  }

  /** Once stopped, gives the requests in progress some time to finish. */
  public void serveUntil(CountDownLatch stop) throws InterruptedException {
    while (!stop.await(500, TimeUnit.MILLISECONDS)) {
      lifecycle.pauseTimedOut();
      try {
        registry.sweep(keys::isRevoked);
      } catch (BermException e) { // a damaged key file must not keep sandboxes from expiring
        diagnostics.report(e.getMessage());
        registry.sweep(_ -> false);
      }
    }
    router.refuseNewWork();
    listener.awaitQuiet(GRACE);
  }

  @Override
  public void close() {
    listener.close();
  }
}
