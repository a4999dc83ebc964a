package dev.berm.state;

import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes JSON. Every run does, and Jackson's writer would delay each one's start. The output is
 * printable ASCII, which keeps raw bytes (see {@code OsText}) intact and is safe on a terminal.
 */
final class JsonWriter {
  private static final String ESCAPED = "\"\\\b\f\n\r\t";
  private static final String LETTERS = "\"\\bfnrt";
  private static final String HEX = "0123456789ABCDEF";

  private JsonWriter() {}

  static void append(Object value, StringBuilder out, @Nullable Runnable afterItem) {
    String comma = "";
    if (value instanceof Map<?, ?> object) {
      out.append('{');
      for (Map.Entry<?, ?> member : object.entrySet()) {
        quote(member.getKey().toString(), out.append(comma));
        append(member.getValue(), out.append(':'), afterItem);
        comma = ",";
      }
      out.append('}');
    } else if (value instanceof Collection<?> items) {
      out.append('[');
      for (Object item : items) {
        append(item, out.append(comma), afterItem);
        comma = ",";
        if (afterItem != null) {
          afterItem.run();
        }
      }
      out.append(']');
    } else if (value instanceof Number || value instanceof Boolean) {
      out.append(value);
    } else if (Json.isNull(value)) {
      out.append("null");
    } else {
      quote(value.toString(), out);
    }
  }

  private static void quote(String text, StringBuilder out) {
    out.append('"');
    char[] chars = text.toCharArray();
    int written = 0;
    for (int i = 0; i < chars.length; i++) {
      char c = chars[i];
      if (c < ' ' || c > '~' || c == '"' || c == '\\') {
        escape(c, out.append(text, written, i));
        written = i + 1;
      }
    }
    out.append(text.substring(written)).append('"');
  }

  private static void escape(char c, StringBuilder out) {
    int known = ESCAPED.indexOf(c);
    out.append('\\').append(known < 0 ? 'u' : LETTERS.charAt(known));
    for (int shift = 12; known < 0 && shift >= 0; shift -= 4) {
      out.append(HEX.charAt((c >> shift) & 15));
    }
  }
}
