package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.host.Host;
import dev.berm.journal.RunNames;
import java.util.List;
import java.util.stream.Stream;

/** Finds the runs that a command line means. */
final class PastRuns {
  private PastRuns() {}

  /** The project's runs, the latest first. */
  static Stream<PastRun> ofProject(Host host, Arguments arguments) {
    String project = RunNames.locateProject(host, arguments.project()).toString();
    return PastRun.all(host).stream().filter(run -> project.equals(run.start().get("project")));
  }

  /**
   * The run that the command's one word names, by the start of its name, or the project's latest.
   */
  static PastRun chosen(Host host, Arguments arguments, String usage) {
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

  static PastRun named(Host host, String start) {
    List<PastRun> runs =
        PastRun.all(host).stream().filter(run -> run.id().startsWith(start)).toList();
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
