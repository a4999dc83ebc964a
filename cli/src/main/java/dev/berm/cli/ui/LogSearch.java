package dev.berm.cli.ui;

import dev.berm.audit.EventText;
import dev.berm.audit.LogFile;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One page of the timeline: the matching events of a stretch of the log, the latest first. */
record LogSearch(PageRequest request) {
  private static final int MAX_EVENTS = 200;

  /** The reply says which stretch was read: from {@code reached} up to {@code end}. */
  Map<String, Object> in(Runs.Entry run) {
    EventFilter filter =
        new EventFilter(
            request.text("query"),
            request.text("kind"),
            request.text("verdict"),
            request.text("zone"));
    long wanted = Math.min(request.number("count", MAX_EVENTS), MAX_EVENTS);
    List<Object> found = new ArrayList<>();
    TimeBudget budget = new TimeBudget();
    try (LogFile log = run.log()) {
      long end = Math.min(request.number("to", Long.MAX_VALUE), log.end());
      long reached =
          log.backward(
              request.number("from", 0),
              end,
              (offset, line) -> {
                if (filter.mayMatch(line)) {
                  Map<String, Object> event = LogFile.parse(line);
                  EventWording row = EventWording.of(event);
                  if (filter.matches(event, row)) {
                    found.add(describe(offset, event, row));
                  }
                }
                return found.size() < wanted && budget.hasTime();
              });
      return Json.object("events", found, "reached", reached, "end", end);
    }
  }

  private static Object describe(long offset, Map<String, Object> event, EventWording row) {
    return Json.object(
        "offset",
        offset,
        "text",
        event.isEmpty() ? row.word() + " " + row.text() : EventText.of(event),
        "word",
        row.word(),
        "words",
        row.text(),
        "fields",
        event);
  }
}
