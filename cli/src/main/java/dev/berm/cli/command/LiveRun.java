package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Event;
import dev.berm.api.Run;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the run that a command steers. */
final class LiveRun {
  private LiveRun() {}

  /** The run whose name starts like this, or else the project's one live run. */
  static Run choose(HostEnvironment host, Arguments arguments, Optional<String> name) {
    String project = Project.locate(host, arguments.project()).toString();
    List<Run> named =
        Run.all().stream().filter(run -> run.id().startsWith(name.orElse(""))).toList();
    List<Run> live =
        named.stream()
            .filter(Run::isLive)
            .filter(run -> name.isPresent() || project.equals(start(run).get("project")))
            .toList();
    if (live.size() > 1) {
      throw new BermException(
          BermException.REFUSED,
          "several runs are live; add the name of one:",
          live.stream()
              .map(run ->
                  "  "
                      + run.id()
                      + "  "
                      + TerminalEscaper.command(Json.list(start(run), "command")))
              .toList());
    }
    if (live.isEmpty()) {
      throw new BermException(
          name.map(start ->
                  (named.isEmpty()
                          ? "no run is named \"" + start + '"'
                          : "run " + start + " has ended")
                      + "; list the runs with: berm runs --all")
              .orElse(
                  "this project has no live run; start one, or name one from: berm runs --all"));
    }
    return live.getFirst();
  }

  private static Map<String, Object> start(Run run) {
    return run.start().map(Event::fields).orElse(Map.of());
  }
}
