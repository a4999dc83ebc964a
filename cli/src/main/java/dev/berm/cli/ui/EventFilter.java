package dev.berm.cli.ui;

import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Which events a search finds: those whose row or recorded values hold all of its words. */
final class EventFilter {
  /** The characters that JSON never escapes. */
  private static final Pattern VERBATIM = Pattern.compile("[a-z0-9./_-]+");

  private static final Pattern TIME_OF_DAY = Pattern.compile("[0-9]*:[0-9:.]*");
  private static final DateTimeFormatter CLOCK = DateTimeFormatter.ofPattern("HH:mm:ss.SSS");

  /** The kinds that make a log long. For speed, most of their lines are ruled out unparsed. */
  private static final List<String> FREQUENT =
      List.of(
          "\"kind\":\"file\"", "\"kind\":\"exec\"", "\"kind\":\"network\"", "\"kind\":\"traffic\"");

  /** What the rows of those kinds say beyond the text of their lines. */
  private static final String ADDED_WORDS =
      "allow it with to by probably harmless more times in a flood bytes all closed as from new at deleting";

  private final List<String> words;
  private final String kind;
  private final String verdict;
  private final DateTimeFormatter clock;
  private final boolean namesTime;
  private final List<String> requiredSubstrings = new ArrayList<>();

  /** The zone is the browser's, as an offset such as +05:30. */
  EventFilter(String query, String kind, String verdict, String zone) {
    this.words = OsText.split(query.toLowerCase(Locale.ROOT), ' ');
    this.kind = kind;
    this.verdict = verdict;
    this.namesTime = words.stream().anyMatch(TIME_OF_DAY.asMatchPredicate());
    try {
      this.clock = CLOCK.withZone(zone.isEmpty() ? ZoneOffset.UTC : ZoneOffset.of(zone));
    } catch (DateTimeException _) {
      throw PageRequest.malformed("zone");
    }
    words.stream()
        .filter(word -> !TIME_OF_DAY.matcher(word).matches() && !word.contains("\\"))
        .flatMap(word -> VERBATIM.matcher(word).results().map(part -> part.group()))
        .filter(part -> !ADDED_WORDS.contains(part))
        .forEach(requiredSubstrings::add);
    Stream.of(kind, verdict)
        .filter(value -> !value.isEmpty())
        .forEach(value -> requiredSubstrings.add('"' + value + '"'));
  }

  /** False only if the line's event cannot match. */
  boolean mayMatch(String line) {
    String lower = line.toLowerCase(Locale.ROOT);
    for (String required : requiredSubstrings) {
      if (!lower.contains(required)) {
        return FREQUENT.stream().noneMatch(line::contains);
      }
    }
    return true;
  }

  boolean matches(Map<String, Object> event, EventWording row) {
    Map<String, Object> searched = new HashMap<>(event);
    searched.keySet().removeAll(List.of("version", "time", "seq", "hash"));
    String shown = row.word() + " " + row.text();
    String all =
        String.join(
                " ",
                time(event),
                shown,
                TerminalEscaper.escape(shown),
                searched.values().toString())
            .toLowerCase(Locale.ROOT);
    return words.stream().allMatch(all::contains)
        && (kind.isEmpty() || kind.equals(event.get("kind")))
        && (verdict.isEmpty() || verdict.equals(EventWording.verdict(event)));
  }

  /** Left out of other searches, or that for port 443 would find each event at millisecond 443. */
  private String time(Map<String, Object> event) {
    try {
      return namesTime ? clock.format(Instant.parse(String.valueOf(event.get("time")))) : "";
    } catch (DateTimeException _) {
      return "";
    }
  }
}
