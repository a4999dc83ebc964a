package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.journal.RunLookup;
import java.util.List;
import java.util.stream.Stream;

/** Finds the runs that a command line means. */
final class PastRuns {
  private PastRuns() {}

  /** The project's runs, the latest first. */
  static Stream<RunLog> ofProject(HostEnvironment host, Arguments arguments) {
    String project = RunLookup.locateProject(host, arguments.project()).toString();
    return RunLog.all(host).stream().filter(run -> project.equals(run.start().get("project")));
  }

  /**
   * The run that the command's one word names, by the start of its name, or the project's latest.
   */
  static RunLog chosen(HostEnvironment host, Arguments arguments, String usage) {
    List<String> words = arguments.words(0, 1, usage);
    if (words.isEmpty()) {
      return ofProject(host, arguments)
          .findFirst()
          .orElseThrow(() ->
              new BermException(
                  "this project has no runs yet; see other projects' with: berm runs --all"));
    }
    return named(host, words.getFirst());
  }

  static RunLog named(HostEnvironment host, String start) {
    List<RunLog> runs =
        RunLog.all(host).stream().filter(run -> run.id().startsWith(start)).toList();
    if (runs.size() != 1) {
      throw new BermException(
          (runs.isEmpty() ? "no run is" : "several runs are")
              + " named \""
              + start
              + "\"; list them with: berm runs --all");
    }
    return runs.getFirst();
  }
}
