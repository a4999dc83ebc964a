package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Run;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunLookup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the runs that a command line means. */
record RunSelector(HostEnvironment host, Arguments arguments) {

  /** The runs of the project and of its repository's other work trees, the latest first. */
  Stream<RunLog> ofProject() {
    Project project = Project.at(host, RunLookup.locateProject(host, arguments.project()));
    return RunLog.all(host).stream().filter(run -> run.isSharedWith(project));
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

  /**
   * The live run with this work tree or start of a name, or else the only one: here, or in the
   * repository.
   */
  Run live(Optional<String> name) {
    Project project = Project.at(host, Project.locate(host, arguments.project()));
    Map<String, Run> byId = new HashMap<>();
    List<RunLog> meant = new ArrayList<>();
    for (Run run : Run.all()) {
      RunLog log = RunLog.of(host, run.id());
      if (name.isPresent()
          ? isNamed(log, name.get(), project)
          : log.isRunning() && log.isSharedWith(project)) {
        meant.add(log);
        byId.put(run.id(), run);
      }
    }
    Optional<Run> live = onlyLive(meant, project, name).map(log -> byId.get(log.id()));
    if (live.isPresent()) {
      return live.get();
    } else if (name.isEmpty()) {
      throw new BermException(
          "this project has no live run; start one, or name one from: berm runs --all");
    }
    String problem = meant.isEmpty() ? "no run is named \"%s\"" : "run %s has ended";
    throw new BermException(
        problem.formatted(name.get()) + "; list the runs with: berm runs --all");
  }

  /**
   * The run of a kind that the command's one word names, by its work tree or the start of its name.
   * With no word, it is this work tree's, or else the repository's. A live run comes before the
   * latest that has ended.
   */
  Optional<RunLog> inRepository(String usage, Predicate<RunLog> kind) {
    Optional<String> word = arguments.words(0, 1, usage).stream().findFirst();
    Project project = Project.at(host, RunLookup.locateProject(host, arguments.project()));
    List<RunLog> runs =
        RunLog.all(host).stream()
            .filter(run -> kind.test(run) && run.isSharedWith(project))
            .filter(run -> word.isEmpty() || word.get().equals(run.start().get("worktree")))
            .toList();
    if (runs.isEmpty()) {
      return word.map(this::named);
    }
    return onlyLive(runs, project, word).or(() -> nearest(runs, project).stream().findFirst());
  }

  /** Throws if several are live. Unless the user gave a name, this work tree's come first. */
  private static Optional<RunLog> onlyLive(
      List<RunLog> runs, Project project, Optional<String> name) {
    List<RunLog> live = runs.stream().filter(RunLog::isRunning).toList();
    List<RunLog> meant = name.isPresent() ? live : nearest(live, project);
    if (meant.size() > 1) {
      throw severalAreLive(meant);
    }
    return meant.stream().findFirst();
  }

  /** Those in this work tree, or all if it has none. */
  private static List<RunLog> nearest(List<RunLog> runs, Project project) {
    List<RunLog> here = runs.stream().filter(run -> run.isOf(project.root())).toList();
    return here.isEmpty() ? runs : here;
  }

  private static boolean isNamed(RunLog run, String name, Project project) {
    return run.id().startsWith(name)
        || (name.equals(run.start().get("worktree")) && run.isSharedWith(project));
  }

  private static BermException severalAreLive(List<RunLog> runs) {
    List<String> lines = new ArrayList<>();
    for (RunLog run : runs) {
      Map<String, Object> start = run.start();
      String workTree = start.get("worktree") instanceof String name ? name + "  " : "";
      lines.add(
          "  " + run.id() + "  " + workTree + TerminalEscaper.command(Json.list(start, "command")));
    }
    return new BermException(
        BermException.REFUSED, "several runs are live; add the name of one:", lines);
  }
}
