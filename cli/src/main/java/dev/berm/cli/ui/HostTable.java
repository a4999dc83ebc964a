package dev.berm.cli.ui;

import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What passed between the sandbox and each host, and the latest decision about it. */
final class HostTable {
  /**
   * The limit applies to reached and refused hosts separately, so that refusals cannot crowd out
   * the others.
   */
  private static final int MAX_ROWS = 1000;

  private static final class Row {
    String host = "";
    String verdict = "";
    String reason = "";
    long connections;
    long refused;
    long sent;
    long received;
  }

  private final Map<String, Row> rows = new LinkedHashMap<>();
  private int reached;
  private boolean cut;

  void add(String kind, Map<String, Object> event) {
    String verdict = String.valueOf(event.get("verdict"));
    switch (kind) {
      case "network" -> network(event, String.valueOf(event.get("action")), verdict);
      case "question" -> decide(row(event, false), "asked", "waiting for your answer");
      case "answer" -> decide(row(event, false), verdict, "answer: " + event.get("answer"));
      case "change" ->
          change(String.valueOf(event.get("action")), String.valueOf(event.get("pattern")));
      case "traffic" -> {
        Row row = row(event, true);
        row.sent = Math.max(row.sent, number(event, "sent", 0));
        row.received = Math.max(row.received, number(event, "received", 0));
      }
      default -> {}
    }
  }

  private void network(Map<String, Object> event, String action, String verdict) {
    boolean allowed = verdict.equals("allowed");
    boolean connects = action.equals("connect");
    if (action.equals("accept")
        || action.equals("socket")
        || action.endsWith("-agent")
        || (allowed && !connects)) {
      return;
    }
    Row row = row(event, allowed);
    long times = number(event, "repeated", 1);
    row.connections += allowed ? times : 0;
    row.refused += verdict.equals("denied") && !action.equals("close") ? times : 0;
    // A refused request is no verdict on its host, and a flood's count is logged late.
    if (!action.equals("request") && !action.equals("secret") && !event.containsKey("repeated")) {
      Object reason = event.getOrDefault("error", event.getOrDefault("rule", ""));
      decide(row, verdict, String.valueOf(reason));
    }
  }

  /** Updates the rows that the pattern names exactly. A wildcard shows at the next connection. */
  private void change(String action, String pattern) {
    boolean denies = action.equals("deny");
    rows.forEach((target, row) -> {
      if (target.equals(pattern) || (denies && row.host.equals(pattern))) {
        decide(row, denies ? "denied" : "allowed", "berm " + action + " " + pattern);
      }
    });
  }

  private static void decide(Row row, String verdict, String reason) {
    row.verdict = verdict;
    row.reason = reason;
  }

  private Row row(Map<String, Object> event, boolean isReached) {
    String host = String.valueOf(event.get("host"));
    String target = event.containsKey("port") ? host + ":" + event.get("port") : host;
    Row row = rows.get(target);
    if (row == null) {
      row = new Row();
      row.host = host;
      if ((isReached ? reached : rows.size() - reached) < MAX_ROWS) {
        rows.put(target, row);
        reached += isReached ? 1 : 0;
      } else {
        cut = true;
      }
    }
    return row;
  }

  private static long number(Map<String, Object> event, String name, long usual) {
    return event.get(name) instanceof Number number ? number.longValue() : usual;
  }

  int size() {
    return rows.size();
  }

  long sent() {
    return rows.values().stream().mapToLong(row -> row.sent).sum();
  }

  long received() {
    return rows.values().stream().mapToLong(row -> row.received).sum();
  }

  /** In the order of their first mention, so that no row moves under the pointer. */
  Map<String, Object> describe() {
    List<Object> hosts = new ArrayList<>();
    rows.forEach((target, row) ->
        hosts.add(
            Json.object(
                "target", target,
                "verdict", row.verdict,
                "reason", row.reason,
                "connections", row.connections,
                "refused", row.refused,
                "sent", row.sent,
                "received", row.received)));
    return Json.object("hosts", hosts, "cut", cut);
  }
}
