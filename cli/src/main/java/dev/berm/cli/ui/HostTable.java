package dev.berm.cli.ui;

import dev.berm.config.PolicyKey;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** What passed between the sandbox and each host, and what holds for that host now. */
final class HostTable {
  /**
   * The limit applies to reached and refused hosts separately, so that refusals cannot crowd out
   * the others.
   */
  private static final int MAX_ROWS = 1000;

  private static final class Row {
    /** The host and port, and the addresses at which it was last reached. */
    List<Endpoint> endpoints = List.of();

    String verdict = "";
    String reason = "";
    boolean isWaiting;

    /** Whether the last answer left no rule, so that the next connection asks. */
    boolean asksAgain;

    /** Whether the name led to a private address, which allowing the name does not open. */
    boolean isPrivate;

    long connections;
    long refused;
    long sent;
    long received;
  }

  private final Map<String, Row> rows = new LinkedHashMap<>();
  private NetworkRules rules = LoggedRules.ofPlan(Map.of());
  private int reached;
  private boolean cut;

  void add(String kind, Map<String, Object> event) {
    String verdict = String.valueOf(event.get("verdict"));
    switch (kind) {
      case "plan" -> rules = LoggedRules.ofPlan(event);
      case "network" -> network(event, String.valueOf(event.get("action")), verdict);
      case "question" -> row(event, false).isWaiting = true;
      case "answer" -> {
        Row row = row(event, false);
        row.isWaiting = verdict.equals("failed");
        row.asksAgain = !Objects.equals(event.get("answer"), "rule");
        decide(row, verdict, EventWording.of(event).text());
        LoggedRules.addedBy(event).ifPresent(this::change);
      }
      case "change" -> LoggedRules.addedBy(event).ifPresent(this::change);
      case "traffic" -> {
        Row row = row(event, true);
        row.sent = Math.max(row.sent, number(event, "sent"));
        row.received = Math.max(row.received, number(event, "received"));
      }
      default -> {}
    }
  }

  private void network(Map<String, Object> event, String action, String verdict) {
    boolean allowed = verdict.equals("allowed");
    boolean connects = action.equals("connect");
    // Git's remotes are reached without their hosts being allowed.
    if (List.of("accept", "socket", "fetch", "push").contains(action)
        || action.endsWith("-agent")
        || (allowed && !connects)) {
      return;
    }
    Row row = row(event, allowed);
    long times = EventWording.times(event);
    row.connections += allowed ? times : 0;
    row.refused += EventWording.verdict(event).equals("denied") ? times : 0;
    // A refused request is no verdict on its host, and a flood's count is logged late.
    if ((connects || action.equals("lookup")) && !event.containsKey("repeated")) {
      Object reason = event.getOrDefault("error", event.getOrDefault("rule", ""));
      decide(row, verdict, String.valueOf(reason));
      row.isPrivate = String.valueOf(event.get("line")).contains(PolicyKey.PRIVATE.word() + " = ");
      if (!row.endpoints.isEmpty() && event.containsKey("addresses")) {
        Endpoint named = row.endpoints.getFirst();
        Stream<Endpoint> addresses =
            Json.list(event, "addresses").stream()
                .flatMap(address -> endpoint(String.valueOf(address)).stream())
                .map(address -> address.orPort(named.port()));
        row.endpoints = Stream.concat(Stream.of(named), addresses).toList();
      }
    }
  }

  /** Decides each row that the rule concerns, as the gateway will at the next connection. */
  private void change(RuntimeRule rule) {
    rules = rules.with(rule);
    for (Row row : rows.values()) {
      // An allow also removes the denial of its pattern, which covered every port.
      if (row.endpoints.stream()
          .anyMatch(to -> rule.matches(to) || RuntimeRule.restricts(rule.pattern(), to))) {
        Endpoint to = row.endpoints.getFirst();
        RuleDecision decision =
            row.endpoints.stream()
                .flatMap(each -> rules.denial(each).stream())
                .findFirst()
                .map(RuleDecision::deny)
                .orElseGet(() ->
                    to.port() == Endpoint.NO_PORT
                        ? rules.mayResolve(to.host())
                        : rules.mayConnect(to));
        row.asksAgain = rules.mayAsk(to);
        if (!(row.isPrivate && decision.allowed())) {
          decide(row, decision.allowed() ? "allowed" : "denied", decision.rule().text());
        }
      }
    }
  }

  private static Optional<Endpoint> endpoint(String target) {
    return LoggedRules.pattern(target).filter(hosts -> !hosts.wildcard()).map(HostPattern::base);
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

      if ((isReached ? reached : rows.size() - reached) < MAX_ROWS) {
        row.endpoints = endpoint(target).stream().toList();
        rows.put(target, row);
        reached += isReached ? 1 : 0;
      } else {
        cut = true;
      }
    }
    return row;
  }

  private static long number(Map<String, Object> event, String name) {
    return event.get(name) instanceof Number number ? number.longValue() : 0;
  }

  int size() {
    return rows.size();
  }

  long refused() {
    return rows.values().stream().mapToLong(row -> row.refused).sum();
  }

  long sent() {
    return rows.values().stream().mapToLong(row -> row.sent).sum();
  }

  long received() {
    return rows.values().stream().mapToLong(row -> row.received).sum();
  }

  /** In the order of their first mention, so that no row moves under the pointer. */
  Map<String, Object> describe(boolean isLive) {
    List<Object> hosts = new ArrayList<>();
    rows.forEach((target, row) -> {
      Map<String, Object> host =
          Json.object(
              "target", target,
              "verdict", row.verdict,
              "reason", row.reason,
              "connections", row.connections,
              "refused", row.refused,
              "sent", row.sent,
              "received", row.received);
      if (row.isWaiting) {
        host.put("verdict", isLive ? "asked" : "expired");
        host.put("reason", isLive ? "waiting for your answer" : "the run ended with no answer");
      } else if (row.asksAgain && isLive) {
        host.put("verdict", "will ask");
        host.put("reason", "the next connection waits for your answer");
      }
      hosts.add(host);
    });
    return Json.object("hosts", hosts, "cut", cut);
  }
}
