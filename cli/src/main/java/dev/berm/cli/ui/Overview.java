package dev.berm.cli.ui;

import dev.berm.audit.LogFile;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** All that the page sums up from a log. It reads each line once, and keeps a bounded amount. */
final class Overview {
  private static final int MAX_KINDS = 50;

  private final Runs.Entry run;
  private final Set<String> kinds = new TreeSet<>();
  private final EventHistogram histogram = new EventHistogram();
  private final HostTable hosts = new HostTable();
  private final GrantTable grants = new GrantTable();
  private final ProcessTree processes = new ProcessTree();
  private Map<String, Object> plan = Map.of();
  private long read;

  Overview(Runs.Entry run) {
    this.run = run;
  }

  /** Reads more of the log, within the time budget, and reports the totals so far. */
  synchronized Map<String, Object> advance() {
    TimeBudget budget = new TimeBudget();
    try (LogFile log = run.log()) {
      long end = log.end();
      read =
          log.forward(
              read,
              end,
              (offset, line) -> {
                add(LogFile.parse(line), offset, offset + line.length() + 1);
                return budget.hasTime();
              });
      return Json.object(
          "read",
          read,
          "size",
          end,
          "kinds",
          List.copyOf(kinds),
          "activity",
          histogram.describe(),
          "hosts",
          hosts.size(),
          "refused",
          hosts.refused(),
          "published",
          grants.published(),
          "sent",
          hosts.sent(),
          "received",
          hosts.received(),
          "programs",
          processes.programs());
    }
  }

  private void add(Map<String, Object> event, long offset, long end) {
    if (event.isEmpty()) {
      return;
    }
    String kind = String.valueOf(event.get("kind"));
    if (kinds.size() < MAX_KINDS) {
      kinds.add(kind);
    }
    histogram.add(event, offset, end);
    hosts.add(kind, event);
    grants.add(kind, event);
    switch (kind) {
      case "plan" -> plan = event;
      case "exec" -> processes.add(event, offset);
      case "file" -> processes.addFile(event, offset);
      default -> {}
    }
  }

  synchronized Map<String, Object> hosts(boolean isLive) {
    return hosts.describe(isLive);
  }

  synchronized Map<String, Object> grants() {
    return grants.describe();
  }

  synchronized Map<String, Object> plan() {
    return plan;
  }

  synchronized Map<String, Object> processes(long parent, long skip) {
    try (LogFile log = run.log()) {
      return processes.children(parent, skip, log);
    }
  }
}
