package dev.berm.audit;

import dev.berm.core.os.OsText;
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
    return describe(event) + parts(event, "; more times in a flood: {repeated}");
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
      case "start" -> "start    " + command(event) + " in " + event.get("project");
      case "plan" -> "plan     " + plan(event);
      case "network" ->
          verdict(event)
              + parts(event, "{action} {host}:{port} {method} {path} with {secrets}")
              + parts(event, " as {remote} {ref} from {old} to {new}: {rule}")
              + (event.containsKey("source") ? " (" + event.get("source") + ")" : "")
              + parts(event, ": {error}; allow it with {flag}");
      case "traffic" ->
          parts(event, "traffic  {host}:{port}, bytes in all: sent {sent}, received {received}");
      case "publish" ->
          parts(event, "publish  {action} port {port} of the sandbox at localhost:{outside}");
      case "question" -> "asked    " + question(event);
      case "answer" -> verdict(event) + question(event) + parts(event, ": {answer}: {error}");
      case "request" ->
          (event.containsKey("verdict") ? verdict(event) : "asked    ")
              + "request"
              + parts(event, " {request} {flag} {value}: {answer}: {error}")
              + parts(event, "; the sandbox says: {reason}");
      case "notification" -> parts(event, "notified request {request} with {program}");
      case "change" ->
          "steered  "
              + event.get("action")
              + parts(
                  event, " {pattern} {grant} {snapshot} from {sandbox} until {until}: {reason}");
      case "tool" ->
          verdict(event)
              + event.get("tool")
              + (event.containsKey("command") ? " " + command(event) : "")
              + parts(event, " {path} {url}")
              + rule(event)
              + parts(event, ": {error}; allow it with {flag}");
      case "call" ->
          "call     " + event.get("call") + ": " + command(event) + parts(event, " in {folder}");
      case "result" ->
          "result   "
              + event.get("call")
              + parts(event, ": status {status}")
              + (event.containsKey("timed_out")
                  ? ", timed out"
                  : parts(event, ", by signal {signal}"))
              + parts(event, ": {error}");
      case "exec" ->
          verdict(event)
              + "exec "
              + command(event)
              + parts(event, " in {folder}, pid {pid}, parent {parent}")
              + rule(event);
      case "file" ->
          verdict(event)
              + event.get("action")
              + parts(event, " {path} to {to}, by {program}, pid {pid}")
              + (event.containsKey("probe") ? ", probably harmless" : "")
              + rule(event)
              + parts(event, "; allow it with {flag}");
      case "protected" ->
          "created  "
              + event.get("path")
              + parts(event, ", renamed to {renamed}, held under {held}")
              + parts(event, ", could not be moved away: {error}");
      case "git" ->
          verdict(event)
              + event.get("path")
              + parts(event, " {key}: {reason}; set it with: {command}");
      case "copied" -> "copied   " + event.get("path") + ", " + event.get("bytes") + " bytes";
      case "private" -> "private  " + event.get("path") + parts(event, " is at {stored}");
      case "unsaved" -> "unsaved  " + event.get("path") + parts(event, ": {reason}");
      case "engine" -> "engine   " + event.get("action") + parts(event, " {program}: {error}");
      case "held" -> "held     changes: " + event.get("changes");
      case "exit" ->
          "exit     "
              + event.get("status")
              + parts(event, ", by signal {signal}, having {changed}, limits reached: {limits}")
              + parts(event, ": {error}; events left out in a flood: {omitted}");
      default -> Json.write(event);
    };
  }

  private static String verdict(Map<String, Object> event) {
    return "%-8s ".formatted(event.get("verdict"));
  }

  private static String command(Map<String, Object> event) {
    return TerminalEscaper.command(Json.list(event, "command"));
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
      boolean byProxy = Objects.equals(network.get("transparent"), false);
      text.add("network " + network.get("mode") + (byProxy ? " by proxy variables" : ""));
    }
    for (Object item : Json.list(event, "limits")) {
      if (item instanceof Map<?, ?> limit) {
        String note = Objects.equals(limit.get("approximate"), true) ? " (approximate)" : "";
        text.add(limit.get("limit") + " " + limit.get("value") + note);
      }
    }
    return text + "; --json has the whole plan";
  }

  /** Fills in each {field}. One that the event lacks is left out, with the text before it. */
  private static String parts(Map<String, Object> event, String template) {
    StringBuilder text = new StringBuilder();
    for (String part : OsText.split(template, '}')) {
      int brace = part.indexOf('{');
      Object value = event.get(part.substring(brace + 1));
      if (value != null) {
        text.append(part, 0, brace).append(value);
      }
    }
    return text.toString();
  }
}
