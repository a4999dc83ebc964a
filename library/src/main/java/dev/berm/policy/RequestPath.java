package dev.berm.policy;

import dev.berm.core.os.OsText;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;

/**
 * The path of an HTTP request in its one normal form, which is both checked and forwarded: no dot
 * segments, no doubled slashes, and percent-encoding only where it is needed.
 */
public record RequestPath(String text) {
  private static final String UNRESERVED =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
  private static final String DELIMITERS = "/!$&'()*+,;=:@";
  private static final HexFormat HEX = HexFormat.of().withUpperCase();

  /** Each character stands for one byte. An ambiguous path is an IllegalArgumentException. */
  public static RequestPath parse(String raw) {
    if (!raw.startsWith("/")) {
      throw new IllegalArgumentException("the path does not start with a slash");
    }
    String encoded = encodeOnce(raw);
    Deque<String> segments = segments(encoded);
    boolean folder =
        !segments.isEmpty()
            && (encoded.endsWith("/") || encoded.endsWith("/.") || encoded.endsWith("/.."));
    RequestPath path = new RequestPath("/" + String.join("/", segments) + (folder ? "/" : ""));
    for (String segment : OsText.split(path.loosely(), '/')) {
      // Servlet containers drop what follows a semicolon before they look for dots.
      if (segment.startsWith(".") && segment.matches("\\.\\.?(%20|%09)*((;|%3B|%3F|%23).*)?")) {
        throw new IllegalArgumentException(
            "the path hides a dot segment, which servers read in different ways");
      }
    }
    return path;
  }

  /** The segments that remain when "." and ".." have been applied, without the empty ones. */
  public static Deque<String> segments(String path) {
    Deque<String> segments = new ArrayDeque<>();
    for (String segment : OsText.split(path, '/')) {
      if (segment.equals("..")) {
        segments.pollLast();
      } else if (!segment.equals(".")) {
        segments.addLast(segment);
      }
    }
    return segments;
  }

  private static String encodeOnce(String raw) {
    StringBuilder out = new StringBuilder();
    for (int i = 0; i < raw.length(); i++) {
      int c = raw.charAt(i);
      boolean escaped = c == '%';
      if (escaped && !isEscape(raw, i)) {
        throw new IllegalArgumentException(
            "the path has a % that is not followed by two hexadecimal digits");
      }
      if (escaped) {
        c = HexFormat.fromHexDigits(raw, i + 1, i + 3);
        i += 2;
      }
      if (c == 0 || c > 0xff || (!escaped && (c <= ' ' || c == 0x7f || "\\#?".indexOf(c) >= 0))) {
        throw new IllegalArgumentException(
            "the path has a control character, a space, a backslash, ? or #");
      }
      if (UNRESERVED.indexOf(c) >= 0 || (!escaped && DELIMITERS.indexOf(c) >= 0)) {
        out.append((char) c);
      } else {
        out.append('%').append(HEX.toHexDigits((byte) c));
      }
    }
    return out.toString();
  }

  private static boolean isEscape(String text, int at) {
    return at + 2 < text.length()
        && HexFormat.isHexDigit(text.charAt(at + 1))
        && HexFormat.isHexDigit(text.charAt(at + 2));
  }

  /**
   * The path as the most careless server would read it: decoded again and again, with encoded
   * slashes and backslashes as separators. A rule has to allow this reading too.
   */
  public String loosely() {
    StringBuilder out = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      out.append(text.charAt(i));
      for (int at = out.length() - 3;
          at >= 0 && out.charAt(at) == '%' && isEscape(out.substring(at), 0);
          at = out.length() - 3) {
        char c = (char) HexFormat.fromHexDigits(out, at + 1, at + 3);
        if (UNRESERVED.indexOf(c) < 0 && "%/\\".indexOf(c) < 0) {
          break;
        }
        out.replace(at, at + 3, String.valueOf(c == '\\' ? '/' : c));
      }
    }
    return out.toString();
  }

  @Override
  public String toString() {
    return text;
  }
}
