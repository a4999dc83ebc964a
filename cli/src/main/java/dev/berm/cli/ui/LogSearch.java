package dev.berm.cli.ui;

import dev.berm.audit.EventText;
import dev.berm.audit.LogFile;
import dev.berm.core.os.OsText;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** One page of the timeline: the matching events of a stretch of the log, the latest first. */
final class LogSearch {
  private static final int MAX_EVENTS = 200;

  /** The characters that JSON never escapes. */
  private static final Pattern VERBATIM = Pattern.compile("[a-z0-9./_-]+");

  private final PageRequest request;
  private final List<String> words;
  private final Map<String, String> fields = new HashMap<>();

  /** For speed, a line that lacks one of these is skipped without being parsed. */
  private final List<String> requiredSubstrings = new ArrayList<>();

  LogSearch(PageRequest request) {
    this.request = request;
    this.words = OsText.split(request.text("query").toLowerCase(Locale.ROOT), ' ');
    words.forEach(word ->
        VERBATIM.matcher(word).results().forEach(part -> requiredSubstrings.add(part.group())));
    for (String name : List.of("kind", "verdict")) {
      if (!request.text(name).isEmpty()) {
        fields.put(name, request.text(name));
        requiredSubstrings.add('"' + request.text(name) + '"');
      }
    }
  }

  /** The reply says which stretch was read: from {@code reached} up to {@code end}. */
  Map<String, Object> in(Runs.Entry run) {
    long wanted = Math.min(request.number("count", MAX_EVENTS), MAX_EVENTS);
    List<Object> found = new ArrayList<>();
    TimeBudget budget = new TimeBudget();
    try (LogFile log = run.log()) {
      long end = Math.min(request.number("to", Long.MAX_VALUE), log.end());
      long reached =
          log.backward(
              request.number("from", 0),
              end,
              (offset, line) -> {
                if (mayMatch(line)) {
                  Map<String, Object> event = LogFile.parse(line);
                  String text =
                      event.isEmpty()
                          ? "damaged this line is no event that this Berm can read"
                          : EventText.of(event);
                  if (matches(event, text)) {
                    found.add(Json.object("offset", offset, "text", text, "fields", event));
                  }
                }
                return found.size() < wanted && budget.hasTime();
              });
      return Json.object("events", found, "reached", reached, "end", end);
    }
  }

  private boolean mayMatch(String line) {
    String lower = line.toLowerCase(Locale.ROOT);
    for (String clue : requiredSubstrings) {
      if (!lower.contains(clue)) {
        return false;
      }
    }
    return true;
  }

  private boolean matches(Map<String, Object> event, String text) {
    Map<String, Object> searched = new HashMap<>(event);
    searched.keySet().removeAll(List.of("version", "time", "seq", "hash"));
    String all = (text + " " + searched.values()).toLowerCase(Locale.ROOT);
    return words.stream().allMatch(all::contains)
        && fields.entrySet().stream()
            .allMatch(field -> field.getValue().equals(event.get(field.getKey())));
  }
}
