package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Event;
import dev.berm.api.Run;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunLookup;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the runs that a command line means. */
record RunSelector(HostEnvironment host, Arguments arguments) {

  /** The project's runs, the latest first. */
  Stream<RunLog> ofProject() {
    FilePath project = RunLookup.locateProject(host, arguments.project());
    return RunLog.all(host).stream().filter(run -> run.isOf(project));
  }

  /** The project's live runs, the latest first. It reads no other run's log. */
  List<RunLog> liveOfProject() {
    FilePath project = Project.locate(host, arguments.project());
    return RunLog.all(host).stream().filter(run -> run.isRunning() && run.isOf(project)).toList();
  }

  /**
   * The run that the command's one word names, by the start of its name, or the project's latest.
   */
  RunLog chosen(String usage) {
    List<String> words = arguments.words(0, 1, usage);
    if (!words.isEmpty()) {
      return named(words.getFirst());
    }
    String none = "this project has no runs yet; see other projects' with: berm runs --all";
    return ofProject().findFirst().orElseThrow(() -> new BermException(none));
  }

  RunLog named(String start) {
    List<RunLog> runs =
        RunLog.all(host).stream().filter(run -> run.id().startsWith(start)).toList();
    if (runs.size() != 1) {
      String subject = runs.isEmpty() ? "no run is" : "several runs are";
      throw new BermException(
          subject + " named \"" + start + "\"; list them with: berm runs --all");
    }
    return runs.getFirst();
  }

  /** The run whose name starts like this, or else the project's one live run. */
  Run live(Optional<String> name) {
    String project = Project.locate(host, arguments.project()).toString();
    List<Run> named =
        Run.all().stream().filter(run -> run.id().startsWith(name.orElse(""))).toList();
    List<Run> live =
        named.stream()
            .filter(Run::isLive)
            .filter(run -> name.isPresent() || project.equals(start(run).get("project")))
            .toList();
    if (live.size() > 1) {
      List<String> lines = new ArrayList<>();
      for (Run run : live) {
        lines.add(
            "  " + run.id() + "  " + TerminalEscaper.command(Json.list(start(run), "command")));
      }
      throw new BermException(
          BermException.REFUSED, "several runs are live; add the name of one:", lines);
    }
    if (live.isEmpty() && name.isEmpty()) {
      throw new BermException(
          "this project has no live run; start one, or name one from: berm runs --all");
    }
    if (live.isEmpty()) {
      String problem = named.isEmpty() ? "no run is named \"%s\"" : "run %s has ended";
      throw new BermException(
          problem.formatted(name.get()) + "; list the runs with: berm runs --all");
    }
    return live.getFirst();
  }

  private static Map<String, Object> start(Run run) {
    return run.start().map(Event::fields).orElse(Map.of());
  }
}
