package dev.berm.policy.secret;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds the keys and passwords in an agent's settings. It reads them as text, whatever their
 * format, so that it also finds those in comments, commands and addresses.
 */
public final class KeyFinder {
  /** Where a value is in the text, and the name that it follows. */
  public record Match(String name, int start, int end) {}

  private static final String SECRET_NAMES =
      "token|secret|passw(?:or)?d|passphrase|(?:api|access|secret|private)[-_]?key|authorization|cookie|credentials?";

  /** After one of these ambiguous names, the value must also look like a key. */
  private static final String AMBIGUOUS_NAMES =
      "(?<![a-z])(?:key|pat|auth|pass|pwd|access|refresh)";

  private static final int NAME_LENGTH = 80;

  /** Limits the matches inside one value, each of which reads that value again. */
  private static final int MAX_NESTED = 8;

  private static final int SHORTEST_TAIL = 16;

  private static final Pattern NAMED =
      Pattern.compile(
          "(?i)(?:("
              + SECRET_NAMES
              + ")|"
              + AMBIGUOUS_NAMES
              + ")(?:\\\\?[\"']?[ \\t]*[:=][ \\t]*|(\",\\s*+| +))(\\\\?[\"'])?(?:(?:bearer|basic|token) +)?");

  /** A login with placeholders and usual settings need none of these, which saves a start 3 ms. */
  private static final class Patterns {
    static final Pattern LINE_START = Pattern.compile("(?m)^\ufeff?[# \\t-]*(export +)?");
    static final Pattern IN_ADDRESS = Pattern.compile("://(?:[^/\\s:@\"']*+:)?([^/\\s@\"']++)@");

    /** As in aider's list of keys. */
    static final Pattern FOR_PROVIDER =
        Pattern.compile("(?:api-key: *\\[?|- +|, *)([a-z]+)=([\\w.-]++)");

    /** A variable, a file, a number or an address, in place of a value. */
    static final Pattern NO_VALUE =
        Pattern.compile("[$%{<`/~(\\[].*|[.]{1,2}/.*|[\\d.]+|[A-Z][A-Z0-9]*+_[A-Z0-9_]+|\\w+://.*");
  }

  private final String text;
  private final boolean logins;
  private final NavigableMap<Integer, Match> found = new TreeMap<>();

  private int lastEnd;
  private int nested;

  private KeyFinder(String text, boolean logins) {
    this.text = text;
    this.logins = logins;
  }

  /**
   * In order, and without overlap. In a file of {@code logins}, opencode's short names count too.
   */
  public static List<Match> in(String text, boolean logins) {
    KeyFinder finder = new KeyFinder(text, logins);
    for (Matcher match = NAMED.matcher(text); match.find(); ) {
      finder.named(match);
    }
    if (text.contains("://") && text.contains("@")) {
      for (Matcher match = Patterns.IN_ADDRESS.matcher(text); match.find(); ) {
        finder.add("password", match.start(1), match.end(1), match.group().lastIndexOf(':') > 0);
      }
    }
    if (hasEqualsAfterLetter(text)) {
      for (Matcher match = Patterns.FOR_PROVIDER.matcher(text); match.find(); ) {
        finder.add(match.group(1), match.start(2), match.end(2), false);
      }
    }
    finder.addKnown();
    return List.copyOf(finder.found.values());
  }

  private static boolean hasEqualsAfterLetter(String text) {
    for (int at = text.indexOf('=', 1); at >= 0; at = text.indexOf('=', at + 1)) {
      if (Character.isLetter(text.charAt(at - 1))) {
        return true;
      }
    }
    return false;
  }

  /** Adds the words that start with a well-known prefix, and go on for long enough after it. */
  private void addKnown() {
    NavigableMap<Integer, Integer> ends = new TreeMap<>();
    for (String prefix : Placeholder.prefixes()) {
      for (int at = text.indexOf(prefix); at >= 0; at = text.indexOf(prefix, at + 1)) {
        if (at == 0 || !isInWord(text.charAt(at - 1))) {
          int end = at + prefix.length();
          while (end < text.length() && isInWord(text.charAt(end))) {
            end++;
          }
          if (end - at >= prefix.length() + SHORTEST_TAIL) {
            ends.put(at, end);
          }
        }
      }
    }
    ends.forEach((start, end) -> add("key", start, end, false));
  }

  private static boolean isInWord(char c) {
    return c < 0x80 && isInName(c);
  }

  /** Those matches that are random text, or that a shell's NAME=VALUE assigns. */
  static List<Match> literalsIn(String text) {
    return in(text, false).stream().filter(match -> isLiteral(text, match)).toList();
  }

  private static boolean isLiteral(String text, Match match) {
    String value = text.substring(match.start, match.end);
    String near = text.substring(Math.max(0, match.start - 2 * NAME_LENGTH), match.start);
    String before = near.substring(near.lastIndexOf('\n') + 1);
    return value.matches("[\\w.+/=@!#%~-]+")
        && ((Placeholder.looksRandom(value) && value.matches(".*\\d.*"))
            || before.matches("\\s*(export +|readonly +)?[A-Z][A-Z0-9_]*=[\"']?"));
  }

  private void named(MatchResult match) {
    nested = match.end() < lastEnd ? nested + 1 : 0;
    if (nested > MAX_NESTED) {
      return;
    }
    int from = match.start();
    while (from > 0 && match.start() - from < NAME_LENGTH && isInName(text.charAt(from - 1))) {
      from--;
    }
    int to = match.start();
    while (isInName(text.charAt(to))) {
      to++;
    }
    int begin = from;
    String name = text.substring(from, to);
    if (match.group(2) != null && !name.startsWith("--")) {
      return; // only an option's value follows a space or a comma
    }
    String quote = Objects.toString(match.group(3), "");
    int end = match.end();
    while (end < text.length() && !endsValue(end, quote)) {
      end += quote.equals("\"") && text.charAt(end) == '\\' ? 2 : 1;
    }
    end = Math.min(end, text.length());
    lastEnd = Math.max(lastEnd, end);
    String value = text.substring(match.end(), end);
    if (!mayBeKey(value)) {
      return;
    }
    boolean startsLine =
        Patterns.LINE_START
            .matcher(text)
            .useAnchoringBounds(false)
            .region(Math.max(0, from - NAME_LENGTH), from)
            .results()
            .anyMatch(start -> start.end() == begin);
    boolean telling = match.group(1) != null || (logins && name.matches("key|access|refresh"));
    boolean prose =
        value.contains(" ") && !name.toLowerCase(Locale.ROOT).matches(".*(pass|cookie|private).*");
    // In a sentence, "token: " is followed by a word.
    boolean word = quote.isEmpty() && !startsLine && value.matches("[A-Za-z.:*-]+");
    add(name, match.end(), end, telling && !prose && !word);
  }

  private static boolean mayBeKey(String value) {
    return value.length() >= Secret.SHORTEST_KEY && !value.contains(Secret.PLACEHOLDER_START);
  }

  private static boolean isInName(char c) {
    return Character.isLetterOrDigit(c) || c == '_' || c == '-';
  }

  private boolean endsValue(int at, String quote) {
    char c = text.charAt(at);
    return c == '\n'
        || c == '\r'
        || (quote.isEmpty()
            ? Character.isWhitespace(c) || "\"'\\&,;)}]".indexOf(c) >= 0
            : text.startsWith(quote, at));
  }

  private void add(String name, int start, int end, boolean sure) {
    String value = text.substring(start, end);
    Map.Entry<Integer, Match> before = found.lowerEntry(end);
    if ((before == null || before.getValue().end() <= start)
        && mayBeKey(value)
        && !Patterns.NO_VALUE.matcher(value).matches()
        && (sure || Placeholder.looksRandom(value))) {
      found.put(start, new Match(name, start, end));
    }
  }
}
