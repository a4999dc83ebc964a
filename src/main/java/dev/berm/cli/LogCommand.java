package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.host.Host;
import dev.berm.text.Json;
import dev.berm.text.Printable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;

/** {@code berm log}. */
final class LogCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.JSON);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    List<String> words = arguments.words(0, 1, "log [RUN] [--json]");
    PastRun run =
        words.isEmpty()
            ? RunsCommand.ofProject(host, arguments)
                .findFirst()
                .orElseThrow(() ->
                    new BermException(
                        "this project has no runs yet; see other projects' with: berm runs --all"))
            : named(host, words.getFirst());
    boolean json = arguments.has(Arguments.JSON);
    for (int line :
        run.read(event ->
            console.print(json ? Json.write(event) : event.get("time") + "  " + describe(event)))) {
      console.say(
          run.file() + ":" + line + ": this line is damaged or unfinished, and is left out");
    }
    return 0;
  }

  private static PastRun named(Host host, String start) {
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

  private static String describe(Map<String, Object> event) {
    return switch (String.valueOf(event.get("kind"))) {
      case "start" ->
          "start    "
              + Printable.command(Json.list(event, "command"))
              + " in "
              + event.get("project");
      case "plan" -> "plan     " + plan(event);
      case "network" ->
          "%-8s ".formatted(event.get("verdict"))
              + event.get("action")
              + " "
              + event.get("host")
              + part(event, ":", "port")
              + part(event, " ", "method")
              + part(event, " ", "path")
              + part(event, " with ", "secrets")
              + part(event, ": ", "rule")
              + (event.containsKey("source") ? " (" + event.get("source") + ")" : "")
              + part(event, ": ", "error")
              + part(event, "; allow it with ", "flag");
      case "protected" ->
          "created  "
              + event.get("path")
              + part(event, ", renamed to ", "renamed")
              + part(event, ", held under ", "held");
      case "git" ->
          "%-8s ".formatted(event.get("verdict"))
              + event.get("path")
              + part(event, " ", "key")
              + part(event, ": ", "reason")
              + part(event, "; set it with: ", "command");
      case "copied" -> "copied   " + event.get("path") + ", " + event.get("bytes") + " bytes";
      case "held" -> "held     changes: " + event.get("changes");
      case "exit" ->
          "exit     "
              + event.get("status")
              + part(event, ", by signal ", "signal")
              + part(event, ", limits reached: ", "limits")
              + part(event, ": ", "error")
              + part(event, "; events left out in a flood: ", "omitted");
      default -> Json.write(event);
    };
  }

  private static String plan(Map<String, Object> event) {
    StringJoiner text =
        new StringJoiner(", ")
            .add(String.valueOf(event.get("backend")))
            .add("Landlock ABI " + event.get("landlock_abi"));
    if (event.get("network") instanceof Map<?, ?> network) {
      text.add(
          "network "
              + network.get("mode")
              + (Objects.equals(network.get("transparent"), false) ? " by proxy variables" : ""));
    }
    for (Object item : Json.list(event, "limits")) {
      if (item instanceof Map<?, ?> limit) {
        text.add(
            limit.get("limit")
                + " "
                + limit.get("value")
                + (Objects.equals(limit.get("approximate"), true) ? " (approximate)" : ""));
      }
    }
    return text + "; --json has the whole plan";
  }

  private static String part(Map<String, Object> event, String before, String key) {
    return event.containsKey(key) ? before + event.get(key) : "";
  }
}
