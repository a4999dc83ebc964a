package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.detach.DetachedRun;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunLookup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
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
                state
                    + (Objects.equals(run.get("detached"), true) ? ", detached" : "")
                    + ports(run)
                    + (Objects.equals(run.get("held"), true) ? ", holds changes" : ""),
                (all ? run.getOrDefault("checkout", run.get("project")) + ": " : "")
                    + place(run)
                    + (command.length() > 100 ? command.substring(0, 97) + "..." : command)));
      }
      console.printTable("", rows);
    }
    return 0;
  }

  /** Names a linked work tree by Berm's name for it, or else by its folder. */
  static String place(Map<String, Object> run) {
    return run.containsKey("checkout")
        ? "["
            + run.getOrDefault("worktree", FilePath.of(String.valueOf(run.get("project"))).name())
            + "] "
        : "";
  }

  /** The runs of a project whose changes are neither applied nor discarded. */
  private Set<String> holding(String root) {
    return RunLookup.holding(Project.at(host, FilePath.of(root))).keySet();
  }

  private static Map<String, Object> describe(RunLog run, Function<String, Set<String>> holding) {
    boolean running = run.isRunning();
    Map<String, Object> start = run.start();
    Map<String, Object> exit = run.exit();
    return Json.object(
        "run",
        run.id(),
        "project",
        start.get("project"),
        "checkout",
        start.get("checkout"),
        "worktree",
        start.get("worktree"),
        "branch",
        start.get("branch"),
        "command",
        start.get("command"),
        "started",
        start.get("time"),
        "ended",
        exit.get("time"),
        "state",
        !exit.isEmpty() ? "ended" : running ? "running" : "killed",
        "status",
        exit.get("status"),
        "detached",
        new DetachedRun(run).exists(),
        "held",
        start.get("project") instanceof String root && holding.apply(root).contains(run.id()),
        "published",
        running ? published(run) : null,
        "log",
        run.file());
  }

  /** The ports that a live run publishes now, each with its port on this machine. */
  private static List<Map<String, Object>> published(RunLog run) {
    Map<String, Map<String, Object>> open = new LinkedHashMap<>();
    try {
      run.read(event -> {
        if (Objects.equals(event.get("kind"), "publish")) {
          String port = String.valueOf(event.get("port"));
          open.remove(port);
          if (Objects.equals(event.get("action"), "open")) {
            open.put(port, Json.object("port", event.get("port"), "outside", event.get("outside")));
          }
        }
      });
    } catch (BermException _) {
      // The run is listed all the same, and berm log says what is wrong with its log.
    }
    return List.copyOf(open.values());
  }

  private static String ports(Map<String, Object> run) {
    StringBuilder text = new StringBuilder();
    for (Object item : Json.list(run, "published")) {
      if (item instanceof Map<?, ?> port) {
        text.append(", port " + port.get("port") + " at localhost:" + port.get("outside"));
      }
    }
    return text.toString();
  }
}
