package dev.berm.network;

import dev.berm.address.Endpoint;
import dev.berm.audit.AuditLog;
import dev.berm.policy.Decision;
import dev.berm.text.Json;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Records each network decision, and counts the refusals for the summary after the run. */
public final class Traffic {
  private static final int MAX_REFUSALS = 1000;

  /** Something that was refused, and how often. */
  public record Refusal(String target, Decision decision, long count) {}

  private final AuditLog log;
  private final Map<String, Refusal> refusals = new LinkedHashMap<>();

  public Traffic(AuditLog log) {
    this.log = log;
  }

  void lookup(String name, Decision decision) {
    record(Json.object("action", "lookup", "host", name), name, decision);
  }

  void connection(Endpoint to, List<InetAddress> addresses, Decision decision) {
    Map<String, Object> event = about("connect", to);
    if (!addresses.isEmpty()) {
      event.put("addresses", addresses.stream().map(InetAddress::getHostAddress).toList());
    }
    record(event, to.toString(), decision);
  }

  /** An allowed connection that could not be made. */
  void failure(Endpoint to, String reason) {
    Map<String, Object> event = about("connect", to);
    event.putAll(Json.object("verdict", "failed", "error", reason));
    log.recordRepeatable("network", event);
  }

  private static Map<String, Object> about(String action, Endpoint to) {
    return Json.object("action", action, "host", to.host(), "port", to.port());
  }

  private void record(Map<String, Object> event, String target, Decision decision) {
    event.putAll(decision.describe());
    log.recordRepeatable("network", event);
    if (!decision.allowed()) {
      count(target, decision);
    }
  }

  private synchronized void count(String target, Decision decision) {
    Refusal before = refusals.get(target);
    if (before != null || refusals.size() < MAX_REFUSALS) {
      refusals.put(target, new Refusal(target, decision, before == null ? 1 : before.count + 1));
    }
  }

  public synchronized List<Refusal> refusals() {
    return List.copyOf(refusals.values());
  }
}
