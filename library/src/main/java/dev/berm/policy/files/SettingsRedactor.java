package dev.berm.policy.files;

import dev.berm.core.rules.Glob;
import dev.berm.policy.secret.KeyFinder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Takes the secrets out of a file in TOML, INI or a like format, and keeps its syntax valid. Whole
 * entries go by their key, and {@link KeyFinder} finds the keys in those that are left.
 */
final class SettingsRedactor {
  /** KeyFinder passes over short values, and those that start like a variable or a path. */
  private static final List<String> SECRET_KEYS =
      List.of("*[._-]password", "*[._-]passphrase", "*[._-]token", "*[._-]secret");

  /**
   * A setting with the lines that continue it, or a section's heading.
   *
   * @param key SECTION.NAME in lower case and without quotes; it ends with the dot if there is no
   *     name
   */
  private record Entry(String key, String text) {
    boolean isAmong(List<String> patterns) {
      for (String pattern : patterns) {
        if (Glob.nameMatches(pattern, key)) {
          return true;
        }
      }
      return false;
    }
  }

  private SettingsRedactor() {}

  static String redact(String text, List<String> omitted) {
    StringBuilder kept = new StringBuilder();
    for (Entry entry : entries(text)) {
      if (!entry.isAmong(omitted)
          && !new Entry(".".concat(entry.key), "").isAmong(SECRET_KEYS)
          && !KeyFormats.holdsKey(entry.text)) {
        kept.append(entry.text);
      }
    }
    StringBuilder shown = new StringBuilder(SecretLines.withoutLogins(kept.toString()));
    for (KeyFinder.Match key : KeyFinder.in(shown.toString(), false).reversed()) {
      shown.replace(key.start(), key.end(), "redacted");
    }
    return shown.toString();
  }

  /** Whether a text loses nothing but comments, and has no key in those. */
  static boolean isClean(String text, List<String> omitted) {
    StringBuilder all = new StringBuilder();
    entries(text).forEach(entry -> all.append(entry.text));
    return redact(text, omitted).contentEquals(all) && !SecretLines.addsSecret(text, "");
  }

  /** The values of some keys. */
  static List<String> values(String text, List<String> keys) {
    List<String> values = new ArrayList<>();
    for (Entry entry : entries(text)) {
      if (entry.isAmong(keys)) {
        values.add(entry.text.substring(nameEnd(entry.text) + 1).strip());
      }
    }
    return values;
  }

  /** Comments are left out, since an old token is often kept in one. */
  private static List<Entry> entries(String text) {
    List<Entry> entries = new ArrayList<>();
    String section = "";
    for (int at = text.startsWith("\ufeff") ? 1 : 0, end; at < text.length(); at = end) {
      end = lineEnd(text, at);
      String line = text.substring(at, end).strip();
      if (line.isEmpty() || (isComment(line) && !isLesskeySection(line))) {
        continue;
      }
      String key;
      if (line.startsWith("[") && line.indexOf(']') > 0) {
        key = section = plain(line.substring(0, line.indexOf(']'))).concat(".");
      } else {
        end = entryEnd(text, at);
        boolean named = nameEnd(line) < line.length() - 1 || line.endsWith(":");
        String name = named ? plain(line.substring(0, nameEnd(line))) : "";
        key = name.startsWith("%") ? name : section.concat(name);
      }
      entries.add(new Entry(key, text.substring(at, end)));
    }
    return entries;
  }

  private static boolean isComment(String line) {
    return line.startsWith("#") || line.startsWith(";");
  }

  private static boolean isLesskeySection(String line) {
    return line.equals("#command") || line.equals("#line-edit") || line.equals("#env");
  }

  /** Mercurial's directives, such as %include, have no equals sign. */
  private static int nameEnd(String line) {
    int end = line.indexOf(line.startsWith("%") ? ' ' : '=');
    end = end < 0 ? line.indexOf(": ") : end;
    return end < 0 ? line.length() - 1 : end;
  }

  private static String plain(String name) {
    String plain = name.toLowerCase(Locale.ROOT);
    for (String mark : List.of("[", "\"", "'", " ", "\t")) {
      plain = plain.replace(mark, "");
    }
    return plain;
  }

  private static int lineEnd(String text, int at) {
    int end = text.indexOf('\n', at);
    return end < 0 ? text.length() : end + 1;
  }

  /**
   * TOML continues a value that starts with a bracket or with three quotes. INI continues one on
   * each indented line.
   */
  private static int entryEnd(String text, int start) {
    int end = lineEnd(text, start);
    String line = text.substring(start, end);
    String value = line.substring(nameEnd(line) + 1).stripLeading();
    if (value.startsWith("[")
        || value.startsWith("{")
        || value.startsWith("'''")
        || value.startsWith("\"\"\"")) {
      end = Math.max(end, tomlValueEnd(text, end - value.length()));
    }
    // An indented line is an entry of its own after a TOML value, which is quoted or a switch.
    boolean ini = line.charAt(0) > ' ' && !value.startsWith("\"") && !value.startsWith("'");
    while (ini && end < text.length() && " \t".indexOf(text.charAt(end)) >= 0) {
      String next = text.substring(end, lineEnd(text, end));
      if (next.strip().startsWith("[") && next.strip().endsWith("]")) {
        break;
      }
      end += next.length();
    }
    return end;
  }

  /** The end of the line on which the brackets and quotes close, or -1 if they never do. */
  private static int tomlValueEnd(String text, int start) {
    int depth = 0;
    for (int at = start; at < text.length(); ) {
      char c = text.charAt(at);
      if (c == '"' || c == '\'') {
        String one = String.valueOf(c);
        String quote = text.startsWith(one.repeat(3), at) ? one.repeat(3) : one;
        for (at += quote.length(); at < text.length() && !text.startsWith(quote, at); ) {
          at += c == '"' && text.charAt(at) == '\\' ? 2 : 1;
        }
        at += quote.length();
      } else {
        depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
        at = c == '#' ? lineEnd(text, at) : at + 1;
      }
      if (depth == 0 && at <= text.length()) {
        return lineEnd(text, at);
      }
    }
    return -1;
  }
}
