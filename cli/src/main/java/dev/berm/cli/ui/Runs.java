package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.api.Event;
import dev.berm.api.Run;
import dev.berm.audit.LogFile;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.Ellipsis;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the runs that the page may show. */
public final class Runs {
  private static final int MAX_COMMAND = 2000;

  /** One run, as it was when last listed. */
  record Entry(Run run, Map<String, Object> summary, boolean isLive) {
    String id() {
      return run.id();
    }

    /** The page searches the file itself, since no stream of a million events is quick enough. */
    LogFile log() {
      return new LogFile(file());
    }

    RunLog file() {
      return new RunLog(id(), FilePath.of(run.logFile()));
    }
  }

  private final HostEnvironment host;
  private final Optional<FilePath> project;
  private final Map<String, Entry> ended = new ConcurrentHashMap<>();

  /** The runs of one project, or of all. */
  public Runs(HostEnvironment host, Optional<FilePath> project) {
    this.host = host;
    this.project = project;
  }

  String scope() {
    return project.map(host::abbreviate).orElse("All projects");
  }

  /** The latest first. */
  List<Entry> list() {
    return Run.all().stream().map(this::read).filter(this::isInScope).toList();
  }

  /** The name is only compared, and never becomes a path. */
  Entry named(String id) {
    return Run.all().stream()
        .filter(run -> run.id().equals(id))
        .map(this::read)
        .filter(this::isInScope)
        .findFirst()
        .orElseThrow(() ->
            new BermException(
                "no run is named \"" + id + "\"; it may have been pruned, so choose another"));
  }

  private boolean isInScope(Entry run) {
    return project.isEmpty() || project.get().toString().equals(run.summary.get("project"));
  }

  private Entry read(Run run) {
    Entry entry = ended.get(run.id());
    if (entry == null) {
      boolean running = run.isLive(); // asked first, so that an exit is not missed
      Map<String, Object> start = run.start().map(Event::fields).orElse(Map.of());
      Map<String, Object> exit = run.exit().map(Event::fields).orElse(Map.of());
      String command = TerminalEscaper.command(Json.list(start, "command"));
      boolean live = running && exit.isEmpty();
      Map<String, Object> summary =
          Json.object(
              "id", run.id(),
              "project", start.get("project"),
              "command", Ellipsis.truncate(command, MAX_COMMAND),
              "started", start.get("time"),
              "ended", exit.get("time"),
              "live", live,
              "status", exit.get("status"));
      entry = new Entry(run, summary, live);
      if (!exit.isEmpty()) {
        ended.put(run.id(), entry);
      }
    }
    return entry;
  }
}
