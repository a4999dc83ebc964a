package dev.berm.e2b;

import dev.berm.hosting.ApiKey;
import dev.berm.hosting.Fleet;
import dev.berm.hosting.Keys;
import dev.berm.hosting.Lease;
import dev.berm.hosting.Quota;
import dev.berm.hosting.Refusal;
import dev.berm.hosting.Room;
import dev.berm.hosting.Templates;
import dev.berm.hosting.Tokens;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Decides whose request this is, and whether it is for the server or for one sandbox. */
public final class Front implements Listener.Route {
  static final String API_KEY = "X-API-Key";
  static final String ACCESS_TOKEN = "X-Access-Token";
  static final String TRAFFIC_TOKEN = "E2b-Traffic-Access-Token";
  static final String SANDBOX = "E2b-Sandbox-Id";

  private static final Pattern PORT_HOST =
      Pattern.compile("(\\d{1,5})-(" + Lease.ID + ")\\.([^.]*).*");
  private static final int STRANGERS_RATE = 200;

  private final Keys keys;
  private final Fleet fleet;
  private final Metrics metrics;
  private final ControlRoutes control;
  private final Throttle throttle = new Throttle();
  private volatile boolean closing;

  /** Beneath the domain, the operator has given every name to this server. */
  public Front(
      Keys keys, Templates templates, Fleet fleet, Metrics metrics, Optional<String> domain) {
    this.keys = keys;
    this.fleet = fleet;
    this.metrics = metrics;
    this.control = new ControlRoutes(templates, fleet, metrics, domain);
  }

  /** From now on, only the sandboxes that there are get served. */
  public void refuseNewWork() {
    closing = true;
  }

  @Override
  public void serve(Exchange exchange) throws IOException, InterruptedException {
    Matcher host = PORT_HOST.matcher(exchange.header("Host").orElse(""));
    Optional<String> named = exchange.header(SANDBOX);
    if (host.matches()) {
      enter(exchange, host.group(2), Integer.parseInt(host.group(1)), Optional.of(host.group(3)));
    } else if (named.isPresent()) {
      enter(exchange, named.get(), SandboxRoutes.port(exchange), Optional.empty());
    } else if (exchange.line().matches("(GET|POST) /files")) {
      pass(exchange, signedFor(exchange), SandboxRoutes.PORT);
    } else if (exchange.line().equals("GET /metrics")) {
      metrics.serve(exchange);
    } else if (closing) {
      exchange.response.getHeaders().put("Connection", "close");
      throw new Refusal(503, "the server is shutting down; try again");
    } else if (exchange.line().equals("GET /health")) {
      exchange.reply(200, Json.object("status", "ok"));
    } else {
      ApiKey key =
          keyOf(exchange)
              .orElseThrow(() ->
                  new Refusal(
                      401,
                      "the key in "
                          + API_KEY
                          + " is missing, unknown or revoked; set E2B_API_KEY"));
      try (Throttle.Turn _ = admit(exchange, key)) {
        control.serve(exchange, key);
      }
    }
  }

  private Optional<ApiKey> keyOf(Exchange exchange) {
    return exchange.header(API_KEY).flatMap(keys::bySecret);
  }

  private Throttle.Turn admit(Exchange exchange, ApiKey key) {
    return throttle.admit(exchange, key.id(), key.quota().amount(Quota.RATE));
  }

  /** For work that comes before anyone is known. */
  private Throttle.Turn admitStranger(Exchange exchange) {
    return throttle.admit(exchange, "", STRANGERS_RATE);
  }

  /** Such a link does not say which sandbox it is for. */
  private Fleet.Entry signedFor(Exchange exchange) {
    try (Throttle.Turn _ = admitStranger(exchange)) {
      Predicate<String> signedWith = SignedLink.test(exchange);
      return fleet.all().stream()
          .filter(entry -> signedWith.test(entry.lease().token()))
          .findFirst()
          .orElseThrow(() ->
              new Refusal(401, "the link is not signed, has expired, or its sandbox has ended"));
    }
  }

  private void enter(Exchange exchange, String id, int port, Optional<String> label)
      throws IOException, InterruptedException {
    Optional<Fleet.Entry> found = id.matches(Lease.ID) ? fleet.findQuickly(id) : Optional.empty();
    if (found.isEmpty() && id.matches(Lease.ID)) {
      try (Throttle.Turn _ = admitStranger(exchange)) {
        found = fleet.find(id);
      }
    }
    Lease lease = found.orElseThrow(Refusal::gone).lease();
    boolean owner =
        Tokens.matches(exchange.header(ACCESS_TOKEN), lease.token())
            || keyOf(exchange).filter(key -> key.id().equals(lease.owner())).isPresent();
    boolean invited =
        port == SandboxRoutes.PORT
            ? exchange.line().matches("(GET|POST) /files")
                && SignedLink.test(exchange).test(lease.token())
            : lease.publicPorts().contains(Integer.toString(port))
                || Tokens.matches(label, lease.trafficToken())
                || Tokens.matches(exchange.header(TRAFFIC_TOKEN), lease.trafficToken());
    if (!owner && !invited) {
      throw new Refusal(
          401,
          "this needs the sandbox's token in "
              + (port == SandboxRoutes.PORT ? ACCESS_TOKEN : TRAFFIC_TOKEN));
    }
    pass(exchange, found.get(), port);
  }

  private void pass(Exchange exchange, Fleet.Entry entry, int port)
      throws IOException, InterruptedException {
    ApiKey key =
        keys.byId(entry.lease().owner())
            .orElseThrow(() -> new Refusal(401, "the sandbox's key is no longer valid"));
    try (Throttle.Turn _ = admit(exchange, key)) {
      switch (entry.place()) {
        case Room room -> SandboxRoutes.serve(exchange, room, port);
        case Fleet.Remote pod -> Relay.toPod(exchange, pod, port);
      }
    }
  }
}
