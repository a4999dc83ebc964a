package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.OsText;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** {@code berm log}. */
final class LogCommand implements Subcommand {
  private static final List<String> KINDS =
      List.of(
          "start",
          "plan",
          "network",
          "traffic",
          "tool",
          "call",
          "result",
          "exec",
          "file",
          "question",
          "answer",
          "change",
          "git",
          "protected",
          "copied",
          "unsaved",
          "held",
          "exit");
  private static final List<String> VERDICTS = List.of("allowed", "denied", "failed");

  @Override
  public List<String> options() {
    return List.of(
        Arguments.PROJECT,
        Arguments.ALL,
        Arguments.JSON,
        Arguments.KIND,
        Arguments.VERDICT,
        Arguments.FOLLOW);
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    Predicate<Map<String, Object>> wanted =
        filter(arguments, Arguments.KIND, KINDS)
            .and(filter(arguments, Arguments.VERDICT, VERDICTS));
    RunLog run = PastRuns.chosen(host, arguments, "log [RUN] [OPTIONS]");
    boolean json = arguments.has(Arguments.JSON);
    boolean whole =
        json
            || arguments.has(Arguments.ALL)
            || arguments.has(Arguments.FOLLOW)
            || arguments
                .value(Arguments.KIND)
                .or(() -> arguments.value(Arguments.VERDICT))
                .isPresent();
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
        () -> arguments.has(Arguments.FOLLOW) && console.flush());
    if (!whole) {
      brief.print(host, run, console);
    }
    return 0;
  }

  /** A misspelt value would match nothing, and so look like a clean log. */
  private static Predicate<Map<String, Object>> filter(
      Arguments arguments, String option, List<String> known) {
    List<String> values = OsText.split(arguments.value(option).orElse(""), ',');
    for (String value : values) {
      if (!known.contains(value)) {
        throw new BermException(
            option + " " + value + ": no event has that; choose among " + String.join(", ", known));
      }
    }
    String field = option.substring(2);
    return event -> values.isEmpty() || values.contains(String.valueOf(event.get(field)));
  }
}
