package dev.berm.core.os;

import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;

/** Makes text that the sandbox may have chosen safe to show on a terminal. */
public final class TerminalEscaper {
  private TerminalEscaper() {}

  /** Escapes controls, invisible and reordering characters, and bytes that are not UTF-8. */
  public static String escape(String text) {
    StringBuilder out = new StringBuilder();
    for (int i = 0; i < text.length(); ) {
      int point = text.codePointAt(i);
      i += Character.charCount(point);
      if (!isUnsafe(point)) {
        out.appendCodePoint(point);
      } else {
        for (byte b : OsText.encode(Character.toString(point))) {
          out.append("\\x").append(HexFormat.of().toHexDigits(b));
        }
      }
    }
    return out.toString();
  }

  static boolean isUnsafe(int point) {
    return switch (Character.getType(point)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.SURROGATE,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR ->
          true;
      default -> false;
    };
  }

  /** Quotes a word so that pasting it into a shell gives that word and runs nothing. */
  public static String shellWord(String word) {
    boolean plain = !word.isEmpty();
    for (int i = 0; plain && i < word.length(); i++) {
      char c = word.charAt(i);
      plain = c < 128 && (Character.isLetterOrDigit(c) || "/.:_-+=@%,".indexOf(c) >= 0);
    }
    return plain ? word : "'" + word.replace("'", "'\\''") + "'";
  }

  public static String command(List<?> words) {
    StringJoiner line = new StringJoiner(" ");
    words.forEach(word -> line.add(shellWord(word.toString())));
    return line.toString();
  }

  /** A TOML string, for a policy line that Berm suggests. */
  public static String toml(String text) {
    StringBuilder out = new StringBuilder("\"");
    for (int at = 0, point; at < text.length(); at += Character.charCount(point)) {
      point = text.codePointAt(at);
      if (isUnsafe(point) && Character.getType(point) != Character.SURROGATE) {
        out.append("\\U").append(HexFormat.of().toHexDigits(point));
      } else {
        out.append(point == '"' || point == '\\' ? "\\" : "").appendCodePoint(point);
      }
    }
    return out.append('"').toString();
  }
}
