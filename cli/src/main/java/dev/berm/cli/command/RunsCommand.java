package dev.berm.cli.command;

import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;

/** {@code berm runs}. */
record RunsCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT, Option.ALL, Option.JSON);

  @Override
  public int run() {
    arguments.words(0, 0, "runs [--all] [--json]");
    boolean all = arguments.has(Option.ALL);
    Map<Object, Set<String>> holding = new HashMap<>();
    List<Map<String, Object>> runs =
        (all ? RunLog.all(host).stream() : new RunSelector(host, arguments).ofProject())
            .map(run -> describe(run, root -> holding.computeIfAbsent(root, _ -> holding(root))))
            .toList();
    if (arguments.has(Option.JSON)) {
      console.printJson(runs);
    } else if (runs.isEmpty()) {
      console.say(
          all
              ? "there are no runs yet"
              : "this project has no runs yet; --all lists other projects' runs");
    } else {
      List<List<String>> rows = new ArrayList<>();
      for (Map<String, Object> run : runs) {
        String state =
            run.containsKey("status")
                ? "exit " + run.get("status")
                : String.valueOf(run.get("state"));
        String command = TerminalEscaper.command(Json.list(run, "command"));
        rows.add(
            List.of(
                String.valueOf(run.get("run")),
                state + (Objects.equals(run.get("held"), true) ? ", holds changes" : ""),
                (all ? run.get("project") + ": " : "")
                    + (command.length() > 100 ? command.substring(0, 97) + "..." : command)));
      }
      console.printTable("", rows);
    }
    return 0;
  }

  /** The runs of a project whose changes are neither applied nor discarded. */
  private Set<String> holding(String root) {
    Project project = Project.at(host, FilePath.of(root));
    Set<String> runs = new HashSet<>();
    for (String name : ChangeStore.names(project)) {
      if (ChangeStore.isWaiting(project, name)) {
        runs.addAll(ChangeStoreLookup.runsOf(project, name));
      }
    }
    return runs;
  }

  private static Map<String, Object> describe(RunLog run, Function<String, Set<String>> holding) {
    boolean running = run.isRunning();
    Map<String, Object> start = run.start();
    Map<String, Object> exit = run.exit();
    return Json.object(
        "run", run.id(),
        "project", start.get("project"),
        "command", start.get("command"),
        "started", start.get("time"),
        "ended", exit.get("time"),
        "state", !exit.isEmpty() ? "ended" : running ? "running" : "killed",
        "status", exit.get("status"),
        "held",
            start.get("project") instanceof String root && holding.apply(root).contains(run.id()),
        "log", run.file());
  }
}
