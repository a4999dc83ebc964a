package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.EventText;
import dev.berm.audit.RunLog;
import dev.berm.core.os.OsText;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** {@code berm log}. */
record LogCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option KIND = new Option("--kind", Option.Arity.LIST, false);
  private static final Option VERDICT = new Option("--verdict", Option.Arity.LIST, false);
  private static final Option FOLLOW = Option.toggle("--follow");
  private static final List<String> KINDS =
      OsText.split(
          "start plan network traffic tool call result exec file question answer change git"
              + " protected copied unsaved held exit",
          ' ');
  private static final List<String> VERDICTS = List.of("allowed", "denied", "failed");
  static final List<Option> OPTIONS =
      List.of(Option.PROJECT, Option.ALL, Option.JSON, KIND, VERDICT, FOLLOW);

  @Override
  public int run() {
    Predicate<Map<String, Object>> wanted = filter(KIND, KINDS).and(filter(VERDICT, VERDICTS));
    RunLog run = new RunSelector(host, arguments).chosen("log [RUN] [OPTIONS]");
    boolean json = arguments.has(Option.JSON);
    boolean whole = json || Stream.of(Option.ALL, FOLLOW, KIND, VERDICT).anyMatch(arguments::has);
    BriefLog brief = new BriefLog();
    run.read(
        event -> {
          if (!whole) {
            brief.take(event);
          } else if (wanted.test(event)) {
            console.print(
                json ? Json.write(event) : event.get("time") + "  " + EventText.of(event));
          }
        },
        line ->
            console.say(
                run.file() + ":" + line + ": this line is damaged or unfinished, and is left out"),
        () -> arguments.has(FOLLOW) && console.flush());
    if (!whole) {
      brief.print(host, run, console);
    }
    return 0;
  }

  /** A misspelt value would match nothing, and so look like a clean log. */
  private Predicate<Map<String, Object>> filter(Option option, List<String> known) {
    List<String> values = OsText.split(arguments.value(option).orElse(""), ',');
    for (String value : values) {
      if (!known.contains(value)) {
        throw new BermException(
            option + " " + value + ": no event has that; choose among " + String.join(", ", known));
      }
    }
    String field = option.flag().substring(2);
    return event -> values.isEmpty() || values.contains(String.valueOf(event.get(field)));
  }
}
