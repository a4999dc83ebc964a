package dev.berm.backend.seatbelt;

import dev.berm.core.os.OsText;
import dev.berm.core.rules.Glob;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Writes POSIX extended regular expressions, which have no lookahead and no flag for case. */
final class Regexes {
  private Regexes() {}

  static String quote(String text) {
    StringBuilder out = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      out.append("\\^$.|?*+()[]{}".indexOf(c) >= 0 ? "\\" : "").append(c);
    }
    return out.toString();
  }

  /** A relative glob. If it ignores case, it must be written in lower case. */
  static String ofGlob(String glob, boolean ignoresCase) {
    StringBuilder out = new StringBuilder();
    List<String> parts = OsText.split(glob, '/');
    for (int i = 0; i < parts.size(); i++) {
      String part = parts.get(i);
      boolean last = i == parts.size() - 1;
      if (part.equals("**") && !last) {
        out.append("([^/]+/)*");
      } else {
        String name = ofName(part, ignoresCase);
        out.append(part.contains("[") ? "(" + name + "|" + quote(part) + ")" : name);
        out.append(last ? "" : "/");
      }
    }
    return out.toString();
  }

  private static String ofName(String pattern, boolean ignoresCase) {
    StringBuilder out = new StringBuilder();
    for (int i = 0; i < pattern.length(); i++) {
      char c = pattern.charAt(i);
      int close = Glob.endOfSet(pattern, i);
      if (close >= 0) {
        boolean negated = "!^".indexOf(pattern.charAt(i + 1)) >= 0;
        // Dialects differ on punctuation in brackets, so such a set stands for any character.
        String set = pattern.substring(i + (negated ? 2 : 1), close);
        boolean plain = set.matches("(a-z|A-Z|0-9|\\w)+");
        out.append(plain ? (negated ? "[^/" : "[") + set + "]" : "[^/]");
        i = close;
      } else if (c == '*' || c == '?') {
        out.append(c == '*' ? "[^/]*" : "[^/]");
      } else if (ignoresCase && c >= 'a' && c <= 'z') {
        out.append('[').append(c).append(Character.toUpperCase(c)).append(']');
      } else {
        out.append(quote(String.valueOf(c)));
      }
    }
    return out.toString();
  }

  /** Any one name but these, which hold only letters, digits, dots, dashes and underscores. */
  static String nameOtherThan(Set<String> names) {
    if (names.isEmpty()) {
      return "[^/]+";
    }
    Map<Character, Set<String>> rests = new TreeMap<>();
    for (String name : names) {
      if (!name.isEmpty()) {
        rests.computeIfAbsent(name.charAt(0), _ -> new TreeSet<>()).add(name.substring(1));
      }
    }
    StringBuilder firsts = new StringBuilder();
    StringBuilder branches = new StringBuilder();
    rests.forEach((first, rest) -> {
      firsts.insert(0, first); // a dash sorts first, and must come last
      branches.append('|').append(quote(first.toString())).append(nameOtherThan(rest));
      branches.append(rest.contains("") ? "" : "?");
    });
    return "([^/" + firsts + "][^/]*" + branches + ")";
  }
}
