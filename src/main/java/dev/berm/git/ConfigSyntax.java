package dev.berm.git;

import java.util.Locale;
import java.util.function.BiConsumer;

/** The syntax of one git configuration file. It reads on past a line that git would reject. */
final class ConfigSyntax {
  private final String text;
  private int at;

  private ConfigSyntax(String text) {
    this.text = text.replace("\r\n", "\n");
  }

  /** Gives each key, spelt as "git config --list" does, with its value. */
  static void parse(String text, BiConsumer<String, String> each) {
    ConfigSyntax in = new ConfigSyntax(text);
    String section = "";
    while (in.at < in.text.length()) {
      char c = in.peek();
      if (c == '[') {
        section = in.section();
      } else if (c == '#' || c == ';') {
        in.upTo("");
      } else if (c < 128 && Character.isLetter(c)) {
        String name = in.upTo("= \t").toLowerCase(Locale.ROOT);
        in.upTo("=");
        each.accept(section + "." + name, in.next() == '=' ? in.value() : "true");
      } else {
        in.at++;
      }
    }
  }

  private char peek() {
    return at < text.length() ? text.charAt(at) : '\n';
  }

  private char next() {
    char c = peek();
    at = Math.min(at + 1, text.length());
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
