package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.OsText;
import dev.berm.server.ApiKey;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.Templates;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.URLDecoder;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The control API. Another key's sandbox gets the same 404 as one that does not exist. */
record ControlRoutes(
    Templates templates, SandboxRegistry registry, Metrics metrics, Optional<String> domain) {
  /** The SDK chooses its calls by this. Later versions would promise metadata on files. */
  private static final String ENVD_VERSION = "0.5.7";

  private static final Pattern ABOUT_ONE =
      Pattern.compile("(\\w+) (?:/v2)?/sandboxes/([^/]+)(/.*)?");
  private static final int PAGE = 100;

  void serve(Exchange exchange, ApiKey key) throws IOException {
    Matcher one = ABOUT_ONE.matcher(exchange.line());
    if (exchange.line().matches("POST (/v2)?/sandboxes")) {
      exchange.reply(201, withTokens(create(exchange, key)));
    } else if (exchange.line().matches("GET (/v2)?/sandboxes")) {
      list(exchange, key);
    } else if (one.matches() && !one.group(2).equals("metrics")) {
      serveOne(
          exchange, key, one.group(2), one.group(1) + Objects.requireNonNullElse(one.group(3), ""));
    } else {
      throw HttpError.unsupported(exchange.line());
    }
  }

  private void serveOne(Exchange exchange, ApiKey key, String id, String action)
      throws IOException {
    Supplier<HttpError> absent = () -> new HttpError(404, "sandbox " + id + " was not found");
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
    SandboxInfo info =
        registry
            .find(id)
            .map(SandboxRegistry.Entry::info)
            .filter(found -> found.owner().equals(key.id()))
            .orElseThrow(absent);
    switch (action) {
      case "GET" -> exchange.reply(200, withTokens(info));
      case "DELETE" -> {
        registry.end(id, "its owner has killed it");
        exchange.replyEmpty();
      }
      case "POST/timeout" -> {
        registry.renew(info.endingAfter(exchange.json()));
        exchange.replyEmpty();
      }
      case "POST/connect" -> {
        SandboxInfo longer = info.endingAfter(exchange.json());
        if (longer.end().isAfter(info.end())) {
          registry.renew(longer);
        }
        exchange.reply(200, withTokens(longer.end().isAfter(info.end()) ? longer : info));
      }
      default -> throw HttpError.unsupported(exchange.line().replace(id, "ID"));
    }
  }

  private SandboxInfo create(Exchange exchange, ApiKey key) throws IOException {
    long start = System.nanoTime();
    SandboxPolicyInputs inputs = templates.inputsFor(exchange.json(), key.quota());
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
    SandboxInfo wanted =
        SandboxInfo.of(key, inputs, token -> domainFor(exchange, inputs, token), idempotencyKey);
    if (domain.isPresent()
        && inputs.wantsPublicTraffic().orElse(false)
        && wanted.publicPorts().isEmpty()) {
      throw new HttpError(
          403,
          "the template publishes no port, and a request can only narrow it; send the traffic token in "
              + AuthRouter.TRAFFIC_TOKEN);
    }
    SandboxInfo info = registry.create(wanted, inputs, key.name());
    metrics.created(System.nanoTime() - start);
    return info;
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
    boolean running = exchange.query("state").orElse("running").contains("running");
    Comparator<String> order =
        exchange.query("order").orElse("").equals("asc")
            ? Comparator.naturalOrder()
            : Comparator.reverseOrder();
    Optional<String> last = exchange.query("nextToken");
    int limit = Math.clamp(exchange.numberInQuery("limit").orElse((long) PAGE), 1, PAGE);
    List<SandboxInfo> found =
        registry.ownedBy(key.id()).stream()
            .filter(info ->
                running
                    && !info.started().isBefore(after)
                    && template.orElse(info.template()).equals(info.template()))
            .filter(info -> info.metadata().entrySet().containsAll(metadata.entrySet()))
            .filter(info -> last.isEmpty() || order.compare(position(info), last.get()) > 0)
            .sorted(Comparator.comparing(ControlRoutes::position, order))
            .toList();
    if (found.size() > limit) {
      exchange.response.getHeaders().put("X-Next-Token", position(found.get(limit - 1)));
    }
    exchange.reply(200, found.stream().limit(limit).map(ControlRoutes::describe).toList());
  }

  /** A page goes on after a position, so it skips nothing when earlier sandboxes have ended. */
  private static String position(SandboxInfo info) {
    return info.started().toEpochMilli() + "-" + info.id();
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

  private static Map<String, Object> describe(SandboxInfo info) {
    Map<String, Object> json =
        Json.object(
            "sandboxID", info.id(),
            "templateID", info.template(),
            "alias", info.template(),
            "clientID", "berm",
            "startedAt", info.started(),
            "endAt", info.end(),
            "state", "running",
            "metadata", info.metadata(),
            "allowInternetAccess", info.offline() ? Boolean.FALSE : null,
            "envdVersion", ENVD_VERSION);
    info.sizes().forEach((name, size) -> json.put(name.toString(), size));
    return json;
  }

  private static Map<String, Object> withTokens(SandboxInfo info) {
    Map<String, Object> json = describe(info);
    json.put("domain", info.domain());
    json.put("envdAccessToken", info.token());
    json.put("trafficAccessToken", info.trafficToken());
    return json;
  }
}
