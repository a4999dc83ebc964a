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
import dev.berm.state.Project;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the runs that the page may show. */
public final class Runs {
  private static final int MAX_COMMAND = 2000;

  /** A stop is followed only by the events of the few seconds that the command has to end. */
  private static final int STOP_WITHIN_BYTES = 1 << 20;

  /**
   * One run, as it was when last listed.
   *
   * @param project empty if the log's first event is damaged
   */
  record Entry(Run run, Optional<Project> project, Map<String, Object> summary, boolean isLive) {
    /** The project, as the user would write it. */
    String place() {
      return String.valueOf(summary.get("place"));
    }

    /** The words that name this run to a command in any folder. */
    String selector() {
      return String.valueOf(summary.get("selector"));
    }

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
  private final Optional<Project> project;
  private final Map<String, Entry> ended = new ConcurrentHashMap<>();

  /** The runs of one project with its work trees, or of all. */
  public Runs(HostEnvironment host, Optional<FilePath> project) {
    this.host = host;
    this.project = project.map(root -> Project.at(host, root));
  }

  HostEnvironment host() {
    return host;
  }

  /** Empty if the page shows all projects. */
  Optional<Project> project() {
    return project;
  }

  String scope() {
    return project.map(Project::checkout).map(host::abbreviate).orElse("All projects");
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
    return project.isEmpty()
        || run.run.workTree().equals(project.map(own -> own.root().toString()))
        || run.run.checkout().equals(project.map(own -> own.checkout().toString()));
  }

  private Entry read(Run run) {
    Entry entry = ended.get(run.id());
    if (entry == null) {
      boolean running = run.isLive(); // asked first, so that an exit is not missed
      Map<String, Object> start = run.start().map(Event::fields).orElse(Map.of());
      Map<String, Object> exit = run.exit().map(Event::fields).orElse(Map.of());
      String command = TerminalEscaper.command(Json.list(start, "command"));
      boolean live = running && exit.isEmpty();
      Optional<FilePath> root = absolute(run.workTree());
      Map<String, Object> summary =
          Json.object(
              "id",
              run.id(),
              "project",
              start.get("project"),
              "place",
              absolute(run.checkout()).map(host::abbreviate).orElse("an unknown project"),
              "folder",
              root.map(host::abbreviate).orElse(null),
              "branch",
              run.branch().orElse(null),
              "selector",
              run.id()
                  + root.map(path -> " --project " + TerminalEscaper.shellWord(path.toString()))
                      .orElse(""),
              "command",
              Ellipsis.truncate(command, MAX_COMMAND),
              "started",
              start.get("time"),
              "ended",
              exit.get("time"),
              "live",
              live,
              "status",
              exit.get("status"),
              "detached",
              live && run.isDetached(),
              "signal",
              exit.get("signal"),
              "limits",
              exit.get("limits"));
      entry = new Entry(run, root.map(path -> Project.at(host, path)), summary, live);
      if (!exit.isEmpty()) {
        summary.put("stopped", wasStopped(entry));
        ended.put(run.id(), entry);
      }
    }
    return entry;
  }

  private static Optional<FilePath> absolute(Optional<String> path) {
    return path.filter(text -> text.startsWith("/")).map(FilePath::of);
  }

  private static boolean wasStopped(Entry run) {
    try (LogFile log = run.log()) {
      long end = log.end();
      boolean[] stopped = {false};
      log.backward(
          0,
          end,
          (offset, line) -> {
            stopped[0] =
                line.contains("\"kind\":\"change\"")
                    && List.of("stop", "end")
                        .contains(String.valueOf(LogFile.parse(line).get("action")));
            return !stopped[0] && end - offset < STOP_WITHIN_BYTES;
          });
      return stopped[0];
    } catch (BermException _) {
      return false; // the run is listed all the same, and its timeline says what is wrong
    }
  }
}
