package dev.berm.git.format;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The syntax of one git configuration file. It reads on past a line that git would reject. */
public final class ConfigParser {
  /** A key with its value, or a section header (whose name is empty), and its range in the text. */
  record Item(String section, String name, String value, int start, int end) {
    boolean isHeader() {
      return name.isEmpty();
    }

    /** As "git config --list" spells it. */
    String key() {
      return section + "." + name;
    }
  }

  private final String text;
  private int at;

  private ConfigParser(String text) {
    this.text = text;
  }

  /** The {@link #values} of a file. One that cannot be read has none. */
  public static Map<String, List<String>> read(FilePath file) {
    return values(OsText.ofFile(file));
  }

  /** Each key with its values, in order. */
  public static Map<String, List<String>> values(String text) {
    Map<String, List<String>> values = new LinkedHashMap<>();
    for (Item item : items(text)) {
      if (!item.isHeader()) {
        values.computeIfAbsent(item.key(), _ -> new ArrayList<>()).add(item.value);
      }
    }
    return values;
  }

  static List<Item> items(String text) {
    ConfigParser in = new ConfigParser(text);
    List<Item> items = new ArrayList<>();
    String section = "";
    while (in.at < in.text.length()) {
      char c = in.peek();
      int start = in.at;
      if (c == '[') {
        section = in.section();
        items.add(new Item(section, "", "", start, in.at));
      } else if (c == '#' || c == ';') {
        in.upTo("");
      } else if (c < 128 && Character.isLetter(c)) {
        String name = in.upTo("= \t").toLowerCase(Locale.ROOT);
        in.upTo("=");
        String value = in.next() == '=' ? in.value() : "true";
        items.add(new Item(section, name, value, start, in.at));
      } else {
        in.at++;
      }
    }
    return items;
  }

  private char peek() {
    return at < text.length() && !text.startsWith("\r\n", at) ? text.charAt(at) : '\n';
  }

  private char next() {
    char c = peek();
    at = Math.min(at + (text.startsWith("\r\n", at) ? 2 : 1), text.length());
    return c;
  }

  /** Reads up to one of some characters, or to the end of the line. */
  private String upTo(String stops) {
    int start = at;
    while (peek() != '\n' && stops.indexOf(peek()) < 0) {
      at++;
    }
    return text.substring(start, at);
  }

  private String section() {
    next();
    StringBuilder name = new StringBuilder(upTo("]\"").strip().toLowerCase(Locale.ROOT));
    if (next() == '"') {
      name.append('.');
      for (char c = next(); c != '"' && c != '\n'; c = next()) {
        name.append(c == '\\' ? next() : c);
      }
      at += peek() == ']' ? 1 : 0;
    }
    return name.toString();
  }

  private String value() {
    StringBuilder value = new StringBuilder();
    int significant = 0;
    boolean quoted = false;
    for (char c = next(); c != '\n'; c = next()) {
      if (!quoted && (c == '#' || c == ';')) {
        upTo("");
      } else if (!quoted && (c == ' ' || c == '\t' || c == '\r')) {
        value.append(value.isEmpty() ? "" : String.valueOf(c));
      } else {
        quoted ^= c == '"';
        value.append(c == '"' ? "" : c == '\\' ? escaped(next()) : String.valueOf(c));
        significant = value.length();
      }
    }
    return value.substring(0, significant);
  }

  private static String escaped(char c) {
    return switch (c) {
      case '\n' -> "";
      case 'n' -> "\n";
      case 't' -> "\t";
      case 'b' -> "\b";
      default -> String.valueOf(c);
    };
  }
}
