package dev.berm.cli;

import dev.berm.audit.PastRun;
import dev.berm.host.Host;
import dev.berm.text.Json;
import dev.berm.text.Printable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** {@code berm runs}. */
final class RunsCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.ALL, Arguments.JSON);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "runs [--all] [--json]");
    boolean all = arguments.has(Arguments.ALL);
    List<Map<String, Object>> runs =
        (all ? PastRun.all(host).stream() : PastRuns.ofProject(host, arguments))
            .map(RunsCommand::describe)
            .toList();
    if (arguments.has(Arguments.JSON)) {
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
        String command = Printable.command(Json.list(run, "command"));
        rows.add(
            List.of(
                String.valueOf(run.get("run")),
                state,
                (all ? run.get("project") + ": " : "")
                    + (command.length() > 100 ? command.substring(0, 97) + "..." : command)));
      }
      console.printTable("", rows);
    }
    return 0;
  }

  private static Map<String, Object> describe(PastRun run) {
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
        "log", run.file());
  }
}
