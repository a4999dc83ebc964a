package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.control.RunControl;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.text.Json;
import dev.berm.text.Printable;
import java.util.List;
import java.util.Optional;

/** Finds the run that a command steers. */
final class LiveRun {
  private LiveRun() {}

  /** The run whose name starts like this, or else the project's one live run. */
  static RunControl choose(Host host, Arguments arguments, Optional<String> name) {
    String project = Project.locate(host, arguments.project()).toString();
    List<PastRun> named =
        PastRun.all(host).stream().filter(run -> run.id().startsWith(name.orElse(""))).toList();
    List<PastRun> live =
        named.stream()
            .filter(PastRun::isRunning)
            .filter(run -> name.isPresent() || project.equals(run.start().get("project")))
            .toList();
    if (live.size() > 1) {
      throw new BermException(
          BermException.REFUSED,
          "several runs are live; add the name of one:",
          live.stream()
              .map(run ->
                  "  " + run.id() + "  " + Printable.command(Json.list(run.start(), "command")))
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
    return new RunControl(live.getFirst());
  }
}
