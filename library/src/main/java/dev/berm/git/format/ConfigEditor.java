package dev.berm.git.format;

import java.util.List;

/** Sets keys in the text of a configuration file, and leaves its comments and layout alone. */
public final class ConfigEditor {
  private ConfigEditor() {}

  /** Gives a key exactly these values; none removes it. */
  public static String set(String text, String key, List<String> values) {
    String section = key.substring(0, key.lastIndexOf('.'));
    StringBuilder lines = new StringBuilder();
    for (String value : values) {
      lines.append('\t').append(key.substring(section.length() + 1)).append(" = ");
      lines.append(isPlain(value) ? value : GitConfig.quote(value)).append('\n');
    }
    StringBuilder out = new StringBuilder(text);
    List<ConfigParser.Item> items = ConfigParser.items(text);
    boolean placed = values.isEmpty();
    for (ConfigParser.Item item : items.reversed()) {
      if (!item.isHeader() && item.key().equals(key)) {
        int start = indentOf(text, item.start());
        out.replace(start, item.end(), lineBreakAt(text, start) + (placed ? "" : lines));
        placed = true;
      }
    }
    if (placed) {
      return values.isEmpty() ? withoutEmpty(out.toString(), section) : out.toString();
    }
    for (ConfigParser.Item item : items.reversed()) {
      if (!item.isHeader() && item.section().equals(section)) {
        return out.insert(item.end(), lineBreakAt(text, item.end()) + lines).toString();
      }
    }
    return text + lineBreakAt(text, text.length()) + header(section) + lines;
  }

  private static boolean isPlain(String value) {
    return !value.isEmpty()
        && value.chars().allMatch(c -> c > ' ' && c < 127 && "\"\\#;".indexOf(c) < 0);
  }

  static String header(String section) {
    int dot = section.indexOf('.');
    String subsection = dot < 0 ? "" : " " + GitConfig.quote(section.substring(dot + 1));
    return "[" + (dot < 0 ? section : section.substring(0, dot)) + subsection + "]\n";
  }

  private static int indentOf(String text, int at) {
    int start = at;
    while (start > 0 && " \t".indexOf(text.charAt(start - 1)) >= 0) {
      start--;
    }
    return start;
  }

  private static String lineBreakAt(String text, int at) {
    return at == 0 || text.charAt(at - 1) == '\n' ? "" : "\n";
  }

  /** Drops a section's headers under which there is nothing left, not even a comment. */
  private static String withoutEmpty(String text, String section) {
    StringBuilder out = new StringBuilder(text);
    int next = text.length();
    for (ConfigParser.Item item : ConfigParser.items(text).reversed()) {
      if (item.isHeader()) {
        if (item.section().equals(section) && text.substring(item.end(), next).isBlank()) {
          out.delete(item.start(), next);
        }
        next = item.start();
      }
    }
    return out.toString();
  }
}
