package dev.berm.network;

import dev.berm.audit.AuditLog;
import dev.berm.core.gateway.GatewayLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.RuleDecision;
import dev.berm.os.Ellipsis;
import dev.berm.state.Json;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** Records each network decision, and counts the refusals for the summary after the run. */
public final class NetworkAudit implements GatewayLog {
  private static final int MAX_REFUSALS = 1000;
  private static final int MAX_TEXT = 1000;
  private static final int MAX_FAILURES = 3;

  /** Something that was refused, and how often. */
  public record Refusal(String target, RuleDecision decision, long count) {}

  /** Looks at the clients inside, while they wait for the gateway. */
  public interface Clients {
    /** Returns what they wanted, by target. The port of a lookup is NO_PORT. */
    Map<String, RuleDecision> refused(Endpoint to, RuleDecision decision);

    void connects(Endpoint to);
  }

  private final AuditLog log;
  private final TrafficLog counters;
  private final Set<String> failures = new LinkedHashSet<>();
  private final Map<String, Refusal> refusals = new LinkedHashMap<>();

  private BiConsumer<String, RuleDecision> onRefusal = (_, _) -> {};

  private volatile Optional<Clients> clients = Optional.empty();

  public NetworkAudit(AuditLog log) {
    this.log = log;
    this.counters = new TrafficLog(log);
  }

  @Override
  public Traffic traffic(Endpoint to) {
    return counters.of(to);
  }

  void logFinalTraffic() {
    counters.finish();
  }

  /** The listener gets each target's first refusal. */
  public synchronized void onRefusal(BiConsumer<String, RuleDecision> listener) {
    onRefusal = listener;
  }

  public void observe(Clients observer) {
    clients = Optional.of(observer);
  }

  @Override
  public void lookup(String name, RuleDecision decision) {
    Map<String, Object> event = Json.object("action", "lookup", "host", name);
    if (decision.remedy().isPresent()) {
      record(event, new Endpoint(HostName.parse(name), Endpoint.NO_PORT), decision);
    } else {
      record(event, name, decision);
    }
  }

  @Override
  public void connection(String action, Endpoint to, RuleDecision decision) {
    record(about(action, to), to, decision);
  }

  /** A question, an answer or a change of the rules. These are not rate-limited. */
  void userEvent(String kind, Map<String, Object> fields) {
    log.record(kind, fields);
  }

  @Override
  public Runnable allowedConnection(
      Endpoint to, List<InetAddress> addresses, RuleDecision decision) {
    clients.ifPresent(observer -> observer.connects(to));
    Map<String, Object> event = about("connect", to);
    if (!addresses.isEmpty()) {
      event.put("addresses", addresses.stream().map(InetAddress::getHostAddress).toList());
    }
    event.putAll(AuditLog.describe(decision));
    return log.repeatable("network", event);
  }

  void agent(String agent, String request, RuleDecision decision) {
    record(
        Json.object("action", agent, "host", HostName.LOCALHOST, "method", request),
        agent + " " + request,
        decision);
  }

  void socket(FilePath path, RuleDecision decision) {
    record(Json.object("action", "socket", "path", path), "the socket " + path, decision);
  }

  /** The query is not recorded, since it often holds tokens. */
  public void request(
      Endpoint to, String method, String path, List<String> secrets, RuleDecision decision) {
    String shownMethod = Ellipsis.truncate(method, MAX_TEXT);
    String shownPath = Ellipsis.truncate(path, MAX_TEXT);
    Map<String, Object> event = about("request", to, "method", shownMethod, "path", shownPath);
    if (!secrets.isEmpty()) {
      event.put("secrets", secrets);
    }
    record(event, shownMethod + " " + to + shownPath, decision);
  }

  /** A fetch, or an update of a ref. An allowed update is never left out in a flood. */
  public void git(Map<String, Object> event, String target, RuleDecision decision) {
    if (decision.allowed() && event.containsKey("ref")) {
      event.putAll(AuditLog.describe(decision));
      log.record("network", event);
    } else {
      record(event, target, decision);
    }
  }

  /** A request went on with its placeholder in place of the secret. */
  public void withheld(Endpoint to, RuleDecision decision) {
    record(about("secret", to), "a secret to " + to, decision);
  }

  @Override
  public void failure(Endpoint to, String reason) {
    failure(about("connect", to), to, reason);
  }

  void failure(FilePath socket, String reason) {
    failure(Json.object("action", "socket", "path", socket), socket, reason);
  }

  public void failure(Map<String, Object> event, Object to, String reason) {
    synchronized (this) {
      if (failures.size() < MAX_FAILURES) {
        failures.add("cannot reach " + to + ": " + reason);
      }
    }
    event.putAll(Json.object("verdict", "failed", "error", reason));
    log.recordRepeatable("network", event);
  }

  private static Map<String, Object> about(String action, Endpoint to, Object... more) {
    Map<String, Object> event = Json.object("action", action, "host", to.host(), "port", to.port());
    event.putAll(Json.object(more));
    return event;
  }

  private void record(Map<String, Object> event, Endpoint to, RuleDecision decision) {
    Map<String, RuleDecision> wanted =
        clients.isPresent() && decision.remedy().isPresent()
            ? clients.get().refused(to, decision)
            : Map.of(to.toString(), decision);
    event.putAll(AuditLog.describe(wanted.values().iterator().next()));
    log.recordRepeatable("network", event);
    if (!decision.allowed()) {
      wanted.forEach(this::count);
    }
  }

  private void record(Map<String, Object> event, String target, RuleDecision decision) {
    event.putAll(AuditLog.describe(decision));
    log.recordRepeatable("network", event);
    if (!decision.allowed()) {
      count(target, decision);
    }
  }

  private synchronized void count(String target, RuleDecision decision) {
    Refusal before = refusals.get(target);
    if (before != null || refusals.size() < MAX_REFUSALS) {
      refusals.put(target, new Refusal(target, decision, before == null ? 1 : before.count + 1));
      if (before == null) {
        onRefusal.accept(target, decision);
      }
    }
  }

  public synchronized List<Refusal> refusals() {
    return List.copyOf(refusals.values());
  }

  /** The refusals since an earlier result of {@link #refusals}, with their counts. */
  public synchronized List<Refusal> refusedSince(List<Refusal> earlier) {
    List<Refusal> since = new ArrayList<>();
    int index = 0;
    for (Refusal now : refusals.values()) { // new targets come last
      long before = index < earlier.size() ? earlier.get(index++).count : 0;
      if (now.count > before) {
        since.add(new Refusal(now.target, now.decision, now.count - before));
      }
    }
    return since;
  }

  /** The first few failures of allowed connections, whose cause the client could not see. */
  public synchronized List<String> failures() {
    return List.copyOf(failures);
  }
}
