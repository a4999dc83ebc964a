package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.OsText;
import dev.berm.server.ApiKey;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.NetworkRestriction;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxLifecycle;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.Snapshot;
import dev.berm.server.Snapshots;
import dev.berm.server.Templates;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.URLDecoder;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The control API. Another key's sandbox gets the same 404 as one that does not exist. */
record ControlRoutes(
    Templates templates,
    SandboxRegistry registry,
    SandboxLifecycle lifecycle,
    Metrics metrics,
    Optional<String> domain) {
  /** The SDK chooses its calls by this. Later versions would promise metadata on files. */
  private static final String ENVD_VERSION = "0.5.7";

  private static final String RUNNING = "running";
  private static final String PAUSED = "paused";

  private record Listed(SandboxInfo info, String state) {}

  private static final Pattern ABOUT_ONE =
      Pattern.compile("(\\w+) (?:/v2)?/sandboxes/([^/]+)(/.*)?");

  void serve(Exchange exchange, ApiKey key) throws IOException {
    Matcher one = ABOUT_ONE.matcher(exchange.line());
    if (exchange.line().matches("POST (/v2)?/sandboxes")) {
      exchange.reply(201, withTokens(create(exchange, key), RUNNING));
    } else if (exchange.line().matches("GET (/v2)?/sandboxes")) {
      list(exchange, key);
    } else if (exchange.line().equals(SnapshotRoutes.LIST)) {
      new SnapshotRoutes(snapshots()).list(exchange, key);
    } else if (exchange.line().matches(SnapshotRoutes.DELETE + "[^/]+")) {
      new SnapshotRoutes(snapshots()).delete(exchange, key);
    } else if (exchange.line().equals(UsageRoutes.SEVERAL)) {
      new UsageRoutes(registry, lifecycle).serveSeveral(exchange, key);
    } else if (one.matches()) {
      serveOne(
          exchange, key, one.group(2), one.group(1) + Objects.requireNonNullElse(one.group(3), ""));
    } else {
      throw HttpError.unsupported(exchange.line());
    }
  }

  private Snapshots snapshots() {
    return new Snapshots(registry, templates);
  }

  private void serveOne(Exchange exchange, ApiKey key, String id, String action)
      throws IOException {
    Supplier<HttpError> absent = () -> SandboxLifecycle.absent(id);
    if (!id.matches(SandboxInfo.ID)) {
      throw absent.get();
    }
    if (action.equals("GET/logs")) {
      Map<String, Object> query = new HashMap<>();
      for (String name : List.of("cursor", "limit")) {
        exchange.numberInQuery(name).ifPresent(value -> query.put(name, value));
      }
      exchange.reply(200, registry.logs(id, key.id(), new JsonBody(query)).orElseThrow(absent));
      return;
    }
    JsonBody body = exchange.json();
    switch (action) {
      case "GET" -> exchange.reply(200, lifecycle.locked(key.id(), id, () -> detail(key, id)));
      case "DELETE" -> {
        lifecycle.kill(key, id);
        exchange.replyEmpty();
      }
      case "POST/timeout" -> {
        lifecycle.setTimeout(key, id, body);
        exchange.replyEmpty();
      }
      case "POST/refreshes" -> {
        lifecycle.refresh(key, id, body);
        exchange.replyEmpty();
      }
      case "PUT/network" -> {
        lifecycle.narrow(key, id, body);
        exchange.replyEmpty();
      }
      case "GET/metrics" -> new UsageRoutes(registry, lifecycle).serveOne(exchange, key, id);
      case "POST/pause" -> {
        lifecycle.pause(key, id, body);
        exchange.replyEmpty();
      }
      case "POST/connect" -> {
        SandboxLifecycle.Connection connection = lifecycle.connect(key, id, body);
        exchange.reply(connection.resumed() ? 201 : 200, withTokens(connection.info(), RUNNING));
      }
      case "POST/resume" ->
          exchange.reply(201, withTokens(lifecycle.resume(key, id, body), RUNNING));
      case "POST/snapshots" ->
          exchange.reply(201, SnapshotRoutes.describe(lifecycle.snapshot(key, id, body)));
      case "POST/fork" -> {
        List<SandboxLifecycle.Fork> forks =
            lifecycle.fork(key, id, body, inputs -> newInfo(exchange, key, inputs, ""));
        exchange.reply(201, forks.stream().map(ControlRoutes::outcome).toList());
      }
      default -> throw HttpError.unsupported(exchange.line().replace(id, "ID"));
    }
  }

  private Map<String, Object> detail(ApiKey key, String id) {
    return lifecycle
        .running(key, id)
        .map(info -> withTokens(info, RUNNING))
        .or(() -> lifecycle.paused(key, id).map(paused -> withTokens(paused.info(), PAUSED)))
        .orElseThrow(() -> SandboxLifecycle.absent(id));
  }

  private static Map<String, Object> outcome(SandboxLifecycle.Fork fork) {
    return switch (fork) {
      case SandboxLifecycle.Started(SandboxInfo info) ->
          Json.object("sandbox", withTokens(info, RUNNING));
      case SandboxLifecycle.Failed(HttpError error) ->
          Json.object("error", Json.object("code", error.status(), "message", error.getMessage()));
    };
  }

  private SandboxInfo create(Exchange exchange, ApiKey key) throws IOException {
    long start = System.nanoTime();
    JsonBody request = exchange.json();
    Optional<Snapshot> snapshot =
        request.text("templateID").flatMap(name -> snapshots().find(key.id(), name));
    SandboxPolicyInputs inputs =
        templates.inputsFor(
            snapshot.map(found -> request.with("templateID", found.template())).orElse(request),
            key.quota());
    String idempotencyKey = exchange.header("Idempotency-Key").orElse("");
    Optional<SandboxInfo> earlier =
        idempotencyKey.isEmpty()
            ? Optional.empty()
            : registry.ownedBy(key.id()).stream()
                .filter(info -> info.idempotencyKey().equals(idempotencyKey))
                .findFirst();
    if (earlier.isPresent()) {
      return earlier.get();
    }
    SandboxInfo wanted = newInfo(exchange, key, inputs, idempotencyKey);
    if (domain.isPresent()
        && inputs.wantsPublicTraffic().orElse(false)
        && wanted.publicPorts().isEmpty()) {
      throw new HttpError(
          403,
          "the template publishes no port, and a request can only narrow it; send the traffic token in "
              + AuthRouter.TRAFFIC_TOKEN);
    }
    SandboxInfo info =
        snapshot.isPresent()
            ? registry.createFrom(snapshot.get(), wanted, inputs, key.name())
            : registry.create(wanted, inputs, key.name());
    metrics.created(System.nanoTime() - start);
    return info;
  }

  private SandboxInfo newInfo(
      Exchange exchange, ApiKey key, SandboxPolicyInputs inputs, String idempotencyKey) {
    return SandboxInfo.of(key, inputs, token -> domainFor(exchange, inputs, token), idempotencyKey);
  }

  /**
   * With the traffic token in the domain, the SDK's getHost gives an unguessable name that needs no
   * header. A wildcard certificate cannot cover such a name, so an operator's domain has no token.
   */
  private String domainFor(Exchange exchange, SandboxPolicyInputs inputs, String token) {
    String host = exchange.header("Host").orElse("localhost");
    String own = host.replaceFirst("^(127\\.0\\.0\\.1|\\[::1])", "localhost");
    return domain.orElse(inputs.wantsPublicTraffic().orElse(true) ? token + "." + own : own);
  }

  private void list(Exchange exchange, ApiKey key) throws IOException {
    Map<String, String> metadata = pairs(exchange.query("metadata").orElse(""));
    Instant after = exchange.query("startedAfter").map(ControlRoutes::instant).orElse(Instant.MIN);
    Optional<String> template = exchange.query("template");
    String states =
        exchange
            .query("state")
            .orElse(exchange.line().contains("/v2/") ? RUNNING + PAUSED : RUNNING);
    List<SandboxInfo> running = states.contains(RUNNING) ? registry.ownedBy(key.id()) : List.of();
    Stream<SandboxInfo> paused =
        states.contains(PAUSED) ? registry.pausedOf(key.id()) : Stream.empty();
    Page.reply(
        exchange,
        Stream.concat(
                running.stream().map(info -> new Listed(info, RUNNING)),
                paused.map(info -> new Listed(info, PAUSED)))
            .filter(each -> !each.info.started().isBefore(after))
            .filter(each -> template.orElse(each.info.template()).equals(each.info.template()))
            .filter(each -> each.info.metadata().entrySet().containsAll(metadata.entrySet())),
        each -> each.info.started().toEpochMilli() + "-" + each.info.id(),
        each -> describe(each.info, each.state));
  }

  private static Instant instant(String text) {
    try {
      return Instant.parse(text);
    } catch (DateTimeException e) {
      throw new HttpError(400, "\"startedAfter\" must be a time like 2030-01-31T12:00:00Z");
    }
  }

  /** The SDK encodes each name and value, and then the list of them. */
  private static Map<String, String> pairs(String query) {
    UnaryOperator<String> decode =
        text -> URLDecoder.decode(URLDecoder.decode(text, UTF_8).replace("+", "%2B"), UTF_8);
    Map<String, String> pairs = new HashMap<>();
    try {
      for (String pair : OsText.split(query, '&')) {
        String[] parts = pair.split("=", 2);
        pairs.put(decode.apply(parts[0]), parts.length > 1 ? decode.apply(parts[1]) : "");
      }
    } catch (IllegalArgumentException e) {
      throw new HttpError(400, "\"metadata\" is not well encoded");
    }
    return pairs;
  }

  private static Map<String, Object> describe(SandboxInfo info, String state) {
    Map<String, Object> json =
        Json.object(
            "sandboxID", info.id(),
            "templateID", info.template(),
            "alias", info.template(),
            "clientID", "berm",
            "startedAt", info.started(),
            "endAt", info.end(),
            "state", state,
            "metadata", info.metadata(),
            "allowInternetAccess", info.network().offline() ? Boolean.FALSE : null,
            "envdVersion", ENVD_VERSION);
    info.sizes().forEach((name, size) -> json.put(name.toString(), size));
    return json;
  }

  private static Map<String, Object> withTokens(SandboxInfo info, String state) {
    Map<String, Object> json = describe(info, state);
    json.put(
        "lifecycle",
        Json.object(
            "onTimeout",
            info.onTimeout().pause() ? "pause" : "kill",
            "autoResume",
            info.onTimeout().resumeOnTraffic()));
    NetworkRestriction network = info.network();
    if (!network.allowed().isEmpty() || !network.denied().isEmpty()) {
      json.put("network", Json.object("allowOut", network.allowed(), "denyOut", network.denied()));
    }
    json.put("domain", info.domain());
    json.put("envdAccessToken", info.token());
    json.put("trafficAccessToken", info.trafficToken());
    return json;
  }
}
