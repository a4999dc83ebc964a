package dev.berm.server;

import dev.berm.audit.RunLog;
import dev.berm.state.Json;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A hosted sandbox's audit log, as its owner may see it. */
public final class OwnerLog {
  private static final int PAGE = 1000;

  /** These reveal the server's folders and rules, or serve only to verify the log. */
  private static final Set<String> OPERATOR_FIELDS =
      Set.of("project", "uid", "source", "hash", "version", "time");

  private OwnerLog() {}

  /** In E2B's form: at most "limit" events, from the time "cursor" in milliseconds. */
  public static Map<String, Object> page(RunLog run, JsonBody query) {
    return page(List.of(run), query);
  }

  /** The same over several runs, whose times may overlap. */
  static Map<String, Object> page(List<RunLog> runs, JsonBody query) {
    Instant from = Instant.ofEpochMilli(query.number("cursor", 0, 1L << 50).orElse(0L));
    long limit = query.number("limit", 0, PAGE).orElse((long) PAGE);
    List<Map<String, Object>> events = new ArrayList<>();
    runs.forEach(run -> events.addAll(first(run, from, limit)));
    events.sort(Comparator.comparing(event -> String.valueOf(event.get("timestamp"))));
    return Json.object("logs", events.stream().limit(limit).toList());
  }

  private static List<Map<String, Object>> first(RunLog run, Instant from, long limit) {
    List<Map<String, Object>> page = new ArrayList<>();
    run.read(event -> {
      String time = String.valueOf(event.get("time"));
      if (page.size() < limit
          && !"plan".equals(event.get("kind"))
          && !Instant.parse(time).isBefore(from)) {
        Map<String, String> fields = new LinkedHashMap<>();
        event.forEach((name, value) ->
            fields.put(name, value instanceof String text ? text : Json.write(value)));
        fields.keySet().removeAll(OPERATOR_FIELDS);
        String level = "denied".equals(event.get("verdict")) ? "warn" : "info";
        Object kind = event.get("kind");
        page.add(Json.object("timestamp", time, "level", level, "message", kind, "fields", fields));
      }
    });
    return page;
  }
}
