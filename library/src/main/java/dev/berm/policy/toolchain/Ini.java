package dev.berm.policy.toolchain;

import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** The settings of npm and pip: lines of KEY=VALUE, in sections. */
public final class Ini {
  /** A value, and the file or variable that gave it. */
  record Value(String text, String source) {
    @Override
    public String toString() {
      return "a value in " + source;
    }
  }

  private Ini() {}

  /** npm's form. Sections are left out, since npm takes none of its settings from one. */
  public static Map<String, Value> npm(String text, String source) {
    Map<String, Value> values = new LinkedHashMap<>();
    for (String line :
        text.lines().map(String::strip).takeWhile(line -> !line.startsWith("[")).toList()) {
      int equals = line.indexOf('=');
      if (equals > 0 && !isComment(line)) {
        String value = line.substring(equals + 1).strip();
        boolean quoted =
            value.length() > 1
                && "\"'".indexOf(value.charAt(0)) >= 0
                && value.endsWith(value.substring(0, 1));
        if (quoted) {
          value = value.substring(1, value.length() - 1);
        } else if (value.contains(";") || value.contains("#")) {
          value = value.split("(?<!\\\\)[;#]", 2)[0].strip().replaceAll("\\\\([;#])", "$1");
        }
        values.put(line.substring(0, equals).strip().replace("\"", ""), new Value(value, source));
      }
    }
    return values;
  }

  /** Python's form, in which an indented line continues a value. Keys are SECTION.KEY. */
  public static Map<String, Value> python(String text, String source) {
    Map<String, Value> values = new LinkedHashMap<>();
    String section = "";
    String key = "";
    int indent = 0;
    for (String line :
        text.lines().filter(line -> !line.isBlank() && !isComment(line.strip())).toList()) {
      String bare = line.strip();
      String[] parts = bare.split("[=:]", 2);
      if (!key.isEmpty() && line.indexOf(bare) > indent) {
        values.computeIfPresent(
            key, (_, old) -> new Value((old.text + " " + bare).strip(), source));
      } else if (bare.startsWith("[")) {
        section = bare.replaceAll("[\\[\\]]", "");
        key = "";
      } else if (parts.length == 2) {
        indent = line.indexOf(bare);
        key = section + "." + parts[0].strip().toLowerCase(Locale.ROOT).replace('_', '-');
        values.put(key, new Value(parts[1].strip(), source));
      }
    }
    return values;
  }

  private static boolean isComment(String line) {
    return line.startsWith("#") || line.startsWith(";");
  }
}
