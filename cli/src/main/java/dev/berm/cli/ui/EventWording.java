package dev.berm.cli.ui;

import dev.berm.audit.EventText;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An event as the timeline shows it. It follows {@link EventText}, but words the user's own actions
 * as the page's buttons do.
 *
 * @param word the verdict, or one word for what happened
 */
record EventWording(String word, String text) {
  private static final String YOU = "you";
  private static final String UNTIL_THE_END = " for the rest of the run";

  /** The signals whose numbers are the same on Linux and macOS. */
  private static final Map<Integer, String> SIGNALS =
      Map.of(
          1, "HUP", 2, "INT", 3, "QUIT", 6, "ABRT", 9, "KILL", 11, "SEGV", 13, "PIPE", 15, "TERM");

  static EventWording of(Map<String, Object> event) {
    if (event.isEmpty()) {
      return new EventWording("damaged", "this line is no event that this Berm can read");
    }
    String kind = String.valueOf(event.get("kind"));
    String line = EventText.of(event);
    int space = line.indexOf(' ');
    EventWording usual =
        line.startsWith("{") || space < 0
            ? new EventWording(kind, line)
            : new EventWording(line.substring(0, space), line.substring(space).stripLeading());
    return switch (kind) {
      case "plan" -> new EventWording(kind, usual.text.replaceFirst("; --json.*", ""));
      case "change" -> change(event, usual);
      case "answer" -> answer(event, event.get("host") + ":" + event.get("port"), usual);
      case "request" -> answer(event, event.get("flag") + " " + event.get("value"), usual);
      case "network" -> network(event, usual);
      case "exit" ->
          new EventWording(
              "ended", usual.text.replaceFirst("^\\d+(, by signal \\d+)?", end(event)));
      default -> usual;
    };
  }

  /**
   * The verdict on something that the sandbox tried, or "other". An answer and the closing of a
   * connection have a verdict in the log too, which would count one attempt twice.
   */
  static String verdict(Map<String, Object> event) {
    String verdict = String.valueOf(event.getOrDefault("verdict", "other"));
    return isClose(event) || (event.containsKey("answer") && !verdict.equals("failed"))
        ? "other"
        : verdict;
  }

  /** How many attempts an event stands for: more than one at the end of a flood. */
  static long times(Map<String, Object> event) {
    return event.get("repeated") instanceof Number times ? times.longValue() : 1;
  }

  private static boolean isClose(Map<String, Object> event) {
    return Objects.equals(event.get("kind"), "network")
        && Objects.equals(event.get("action"), "close");
  }

  private static EventWording network(Map<String, Object> event, EventWording usual) {
    if (isClose(event)) {
      return new EventWording("closed", usual.text.replaceFirst("^close ", ""));
    }
    if (!(event.get("ref") instanceof String ref)) {
      return usual;
    }
    String before = commit(event.get("old"));
    String after = commit(event.get("new"));
    String move =
        after.isEmpty()
            ? "deleting it"
            : before.isEmpty() ? "new at " + after : before + " to " + after;
    return new EventWording(
        usual.word,
        "push %s to %s (%s), %s: %s"
            .formatted(
                ref.replaceFirst("^refs/heads/", ""),
                event.get("remote"),
                event.get("host"),
                move,
                event.getOrDefault("error", event.getOrDefault("rule", ""))));
  }

  /** Abbreviated, and empty for the zeros with which git's protocol marks an absent ref. */
  private static String commit(@Nullable Object id) {
    return id instanceof String hex && !hex.matches("0*")
        ? hex.substring(0, Math.min(8, hex.length()))
        : "";
  }

  private static EventWording change(Map<String, Object> event, EventWording usual) {
    Object what = event.getOrDefault("pattern", event.getOrDefault("grant", ""));
    String reason = String.valueOf(event.get("reason"));
    return switch (String.valueOf(event.get("action"))) {
      case "allow" -> new EventWording(YOU, "allowed " + what + UNTIL_THE_END);
      case "deny" -> new EventWording(YOU, "denied " + what + UNTIL_THE_END);
      case "stop" -> new EventWording(YOU, "stopped the run");
      case "end" -> new EventWording("stopped", reason);
      case "failed" -> new EventWording("unmade", reason);
      default -> new EventWording("changed", usual.text);
    };
  }

  private static EventWording answer(Map<String, Object> event, String what, EventWording usual) {
    if (event.containsKey("error") && usual.word.equals("failed")) {
      return usual;
    }
    return switch (String.valueOf(event.get("answer"))) {
      case "once" -> new EventWording(YOU, "allowed " + what + " once");
      case "run", "yes" -> new EventWording(YOU, "allowed " + what + UNTIL_THE_END);
      case "always" -> new EventWording(YOU, "allowed " + what + " always");
      case "no" -> new EventWording(YOU, "denied " + what + UNTIL_THE_END);
      case "rule" -> new EventWording("settled", what + " is " + usual.word + " by your change");
      case "timeout" -> new EventWording("expired", "no answer came in time for " + what);
      case "ended" -> new EventWording("expired", "the run ended with no answer for " + what);
      default -> usual;
    };
  }

  private static String end(Map<String, Object> exit) {
    return exit.get("signal") instanceof Integer signal
        ? "by signal " + SIGNALS.getOrDefault(signal, signal.toString())
        : "with status " + (exit.get("status") instanceof Integer status ? status : "unknown");
  }
}
