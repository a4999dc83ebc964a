package dev.berm.server.e2b;

import dev.berm.os.Tokens;
import dev.berm.server.ApiKey;
import dev.berm.server.ApiKeyStore;
import dev.berm.server.CodeInterpreter;
import dev.berm.server.HostedSandbox;
import dev.berm.server.HttpError;
import dev.berm.server.PausedSandbox;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxLifecycle;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.Templates;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Authenticates a request, and routes it to the control API or to one sandbox. */
final class AuthRouter implements HttpListener.Route {
  static final String API_KEY = "X-API-Key";
  static final String ACCESS_TOKEN = "X-Access-Token";
  static final String TRAFFIC_TOKEN = "E2b-Traffic-Access-Token";
  static final String SANDBOX = "E2b-Sandbox-Id";

  private static final Pattern PORT_HOST =
      Pattern.compile("(\\d{1,5})-(" + SandboxInfo.ID + ")\\.([^.]*).*");
  private static final int ANONYMOUS_RATE = 200;

  private final ApiKeyStore store;
  private final SandboxRegistry registry;
  private final SandboxLifecycle lifecycle;
  private final Metrics metrics;
  private final ControlRoutes control;
  private final Throttle throttle = new Throttle();
  private volatile boolean closing;

  /** The domain, if given, has a wildcard DNS record that points to this server. */
  AuthRouter(
      ApiKeyStore store,
      Templates templates,
      SandboxRegistry registry,
      SandboxLifecycle lifecycle,
      Metrics metrics,
      Optional<String> domain) {
    this.store = store;
    this.registry = registry;
    this.lifecycle = lifecycle;
    this.metrics = metrics;
    this.control = new ControlRoutes(templates, registry, lifecycle, metrics, domain);
  }

  /** From now on, only requests for existing sandboxes are served. */
  void refuseNewWork() {
    closing = true;
  }

  @Override
  public void serve(Exchange exchange) throws IOException, InterruptedException {
    Matcher host = PORT_HOST.matcher(exchange.header("Host").orElse(""));
    Optional<String> named = exchange.header(SANDBOX);
    if (host.matches()) {
      authorize(
          exchange, host.group(2), Integer.parseInt(host.group(1)), Optional.of(host.group(3)));
    } else if (named.isPresent()) {
      authorize(exchange, named.get(), SandboxRoutes.port(exchange), Optional.empty());
    } else if (exchange.line().matches("(GET|POST) /files")) {
      SandboxInfo signed = signedFor(exchange);
      forward(exchange, signed, registry.findCached(signed.id()), SandboxRoutes.PORT);
    } else if (exchange.line().equals("GET /metrics")) {
      metrics.serve(exchange);
    } else if (closing) {
      exchange.response.getHeaders().put("Connection", "close");
      throw new HttpError(503, "the server is shutting down; try again");
    } else if (exchange.line().equals("GET /health")) {
      exchange.reply(200, Json.object("status", "ok"));
    } else {
      String missing = "the key in " + API_KEY + " is missing, unknown or revoked; set E2B_API_KEY";
      ApiKey key = keyOf(exchange).orElseThrow(() -> new HttpError(401, missing));
      try (Throttle.Permit _ = admit(exchange, key)) {
        control.serve(exchange, key);
      }
    }
  }

  private Optional<ApiKey> keyOf(Exchange exchange) {
    return exchange.header(API_KEY).flatMap(store::bySecret);
  }

  private Throttle.Permit admit(Exchange exchange, ApiKey key) {
    return throttle.admit(exchange, key.id(), key.quota().amount(Quota.RATE));
  }

  /** Rate-limits the work that precedes authentication. */
  private Throttle.Permit admitAnonymous(Exchange exchange) {
    return throttle.admit(exchange, "", ANONYMOUS_RATE);
  }

  /** A signed link names no sandbox, so each sandbox's token is tried. */
  private SandboxInfo signedFor(Exchange exchange) {
    try (Throttle.Permit _ = admitAnonymous(exchange)) {
      Predicate<String> signedWith = SignedLink.test(exchange);
      return registry.all().stream()
          .map(SandboxRegistry.Entry::info)
          .filter(info -> signedWith.test(info.token()))
          .findFirst()
          .or(() ->
              registry
                  .findPausedByToken(signedWith)
                  .filter(PausedSandbox::resumesOnTraffic)
                  .map(PausedSandbox::info))
          .orElseThrow(() ->
              new HttpError(401, "the link is not signed, has expired, or its sandbox has ended"));
    }
  }

  private void authorize(Exchange exchange, String id, int port, Optional<String> label)
      throws IOException, InterruptedException {
    Optional<SandboxRegistry.Entry> found =
        id.matches(SandboxInfo.ID) ? registry.findCached(id) : Optional.empty();
    Optional<SandboxInfo> known = found.map(SandboxRegistry.Entry::info);
    if (found.isEmpty() && id.matches(SandboxInfo.ID)) {
      try (Throttle.Permit _ = admitAnonymous(exchange)) {
        // In this order, a sandbox that another request is resuming is found by one of the two.
        known =
            registry
                .findPaused(id, Optional.empty())
                .filter(PausedSandbox::resumesOnTraffic)
                .map(PausedSandbox::info);
        found = known.isPresent() ? found : registry.find(id);
      }
    }
    SandboxInfo info = known.isPresent() ? known.get() : found.orElseThrow(HttpError::gone).info();
    boolean owner =
        Tokens.matches(exchange.header(ACCESS_TOKEN), info.token())
            || keyOf(exchange).filter(key -> key.id().equals(info.owner())).isPresent();
    boolean invited =
        port == SandboxRoutes.PORT
            ? exchange.line().matches("(GET|POST) /files")
                && SignedLink.test(exchange).test(info.token())
            : info.publicPorts().contains(Integer.toString(port))
                || Tokens.matches(label, info.trafficToken())
                || Tokens.matches(exchange.header(TRAFFIC_TOKEN), info.trafficToken());
    // A link to any port holds the traffic token, so that must not be enough to run code.
    boolean runsCode = port == CodeInterpreter.PORT && exchange.line().contains("/execute");
    if (!owner && (runsCode || !invited)) {
      String header = port == SandboxRoutes.PORT || runsCode ? ACCESS_TOKEN : TRAFFIC_TOKEN;
      throw new HttpError(401, "this needs the sandbox's token in " + header);
    }
    forward(exchange, info, found, port);
  }

  /** Resumes the sandbox first, if it is paused or being paused and traffic may resume it. */
  private void forward(
      Exchange exchange, SandboxInfo info, Optional<SandboxRegistry.Entry> running, int port)
      throws IOException, InterruptedException {
    ApiKey key =
        store
            .byId(info.owner())
            .orElseThrow(() -> new HttpError(401, "the sandbox's key is no longer valid"));
    try (Throttle.Permit _ = admit(exchange, key)) {
      Optional<SandboxRegistry.Entry> entry = running;
      if (entry.isEmpty() || lifecycle.awaitChange(info)) {
        lifecycle.resumeOnTraffic(key, info.id());
        entry = registry.find(info.id());
      }
      switch (entry.orElseThrow(HttpError::gone).location()) {
        case HostedSandbox sandbox -> SandboxRoutes.serve(exchange, sandbox, port);
        case SandboxRegistry.Remote pod -> ReverseProxy.toPod(exchange, pod, port);
      }
    }
  }
}
