package dev.berm.audit;

import dev.berm.core.os.Quantity;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.Json;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;

/** An audit event, or the result of verifying a log, as one line of text. */
public final class EventText {
  private EventText() {}

  public static String of(Map<String, Object> event) {
    return describe(event) + part(event, "; more times in a flood: ", "repeated");
  }

  public static String of(Verification found) {
    String intact = "intact, " + Quantity.count(found.intact(), "record");
    String tampered = "tampered with: record " + (found.intact() + 1);
    return switch (found.state()) {
      case COMPLETE -> intact;
      case RUNNING -> intact + " so far; the run is alive";
      case CRASHED ->
          intact
              + (found.torn() ? " and a torn line" : "")
              + "; Berm was killed or could not write on, which is a crash and not tampering";
      case EDITED -> tampered + " was edited";
      case REMOVED -> tampered + " was removed";
      case REORDERED -> tampered + " was moved further down";
      case INSERTED -> "tampered with: something was inserted after record " + found.intact();
      case CUT_OFF -> tampered + " and all after it were cut off";
      case BAD_SEAL ->
          "tampered with: the seal is missing or false, so anything after record "
              + found.intact()
              + " may have been cut off";
      case UNSEALED ->
          "cannot be verified: it has no hashes, so an older Berm wrote it or they were stripped";
      case NO_KEY ->
          "cannot be verified: the key is gone from Berm's state folder; restore it from a backup";
    };
  }

  private static String describe(Map<String, Object> event) {
    return switch (String.valueOf(event.get("kind"))) {
      case "start" ->
          "start    "
              + TerminalEscaper.command(Json.list(event, "command"))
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
      case "traffic" ->
          "traffic  "
              + event.get("host")
              + part(event, ":", "port")
              + part(event, ", bytes in all: sent ", "sent")
              + part(event, ", received ", "received");
      case "question" -> "asked    " + question(event);
      case "answer" ->
          "%-8s ".formatted(event.get("verdict"))
              + question(event)
              + part(event, ": ", "answer")
              + part(event, ": ", "error");
      case "change" ->
          "steered  "
              + event.get("action")
              + part(event, " ", "pattern")
              + part(event, " until ", "until")
              + part(event, ": ", "reason");
      case "tool" ->
          "%-8s ".formatted(event.get("verdict"))
              + event.get("tool")
              + (event.containsKey("command")
                  ? " " + TerminalEscaper.command(Json.list(event, "command"))
                  : "")
              + part(event, " ", "path")
              + part(event, " ", "url")
              + rule(event)
              + part(event, ": ", "error")
              + part(event, "; allow it with ", "flag");
      case "call" ->
          "call     "
              + event.get("call")
              + ": "
              + TerminalEscaper.command(Json.list(event, "command"))
              + part(event, " in ", "folder");
      case "result" ->
          "result   "
              + event.get("call")
              + part(event, ": status ", "status")
              + (event.containsKey("timed_out")
                  ? ", timed out"
                  : part(event, ", by signal ", "signal"))
              + part(event, ": ", "error");
      case "exec" ->
          "%-8s exec ".formatted(event.get("verdict"))
              + TerminalEscaper.command(Json.list(event, "command"))
              + part(event, " in ", "folder")
              + part(event, ", pid ", "pid")
              + part(event, ", parent ", "parent")
              + rule(event);
      case "file" ->
          "%-8s ".formatted(event.get("verdict"))
              + event.get("action")
              + part(event, " ", "path")
              + part(event, " to ", "to")
              + part(event, ", pid ", "pid")
              + (event.containsKey("probe") ? ", probably harmless" : "")
              + rule(event)
              + part(event, "; allow it with ", "flag");
      case "protected" ->
          "created  "
              + event.get("path")
              + part(event, ", renamed to ", "renamed")
              + part(event, ", held under ", "held")
              + part(event, ", could not be moved away: ", "error");
      case "git" ->
          "%-8s ".formatted(event.get("verdict"))
              + event.get("path")
              + part(event, " ", "key")
              + part(event, ": ", "reason")
              + part(event, "; set it with: ", "command");
      case "copied" -> "copied   " + event.get("path") + ", " + event.get("bytes") + " bytes";
      case "unsaved" -> "unsaved  " + event.get("path") + part(event, ": ", "reason");
      case "held" -> "held     changes: " + event.get("changes");
      case "exit" ->
          "exit     "
              + event.get("status")
              + part(event, ", by signal ", "signal")
              + part(event, ", having ", "changed")
              + part(event, ", limits reached: ", "limits")
              + part(event, ": ", "error")
              + part(event, "; events left out in a flood: ", "omitted");
      default -> Json.write(event);
    };
  }

  private static String question(Map<String, Object> event) {
    return "question " + event.get("question") + ": " + event.get("host") + ":" + event.get("port");
  }

  private static String rule(Map<String, Object> event) {
    return event.containsKey("rule")
        ? ": " + event.get("rule") + " (" + event.get("source") + ")"
        : "";
  }

  private static String plan(Map<String, Object> event) {
    StringJoiner text = new StringJoiner(", ").add(String.valueOf(event.get("backend")));
    if (event.get("landlock_abi") instanceof Number abi && abi.intValue() > 0) {
      text.add("Landlock ABI " + abi);
    }
    if (event.get("gaps") instanceof Map<?, ?> gaps && !gaps.isEmpty()) {
      text.add("gaps in " + gaps.keySet());
    }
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
