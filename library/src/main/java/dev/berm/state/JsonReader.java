package dev.berm.state;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads one JSON object (RFC 8259) from UTF-8. Jackson's parser takes 22 ms to set up, which every
 * start with an agent's profile would pay. No error quotes the text, which may hold a token.
 */
final class JsonReader {
  enum Syntax {
    STANDARD,
    UNIQUE_KEYS,
    /** With a byte order mark, comments and trailing commas. */
    COMMENTED
  }

  private static final int MAX_DEPTH = 1000;

  /** BigInteger takes quadratic time. */
  private static final int MAX_NUMBER = 1000;

  /** Parsers disagree on an exponent that overflows an int. */
  private static final int MAX_EXPONENT_DIGITS = 9;

  /** So many characters always fit in a long. */
  private static final int SHORT_NUMBER = 18;

  private static final int END = -1;

  private final byte[] text;
  private final Syntax syntax;
  private final List<String> only;
  private int at;
  private int depth;

  /** While this is set, the syntax is checked and no value is built. */
  private boolean skipping;

  /**
   * @param only empty, or the key of an object at the top and the one key to keep in that
   */
  JsonReader(byte[] text, Syntax syntax, List<String> only) {
    this.text = text;
    this.syntax = syntax;
    this.only = only;
  }

  Map<String, Object> read() throws IOException {
    if (syntax == Syntax.COMMENTED && byteAt(0) == 0xef && byteAt(1) == 0xbb && byteAt(2) == 0xbf) {
      at = 3;
    }
    if (peek() == '{') {
      Map<String, Object> object = object(false);
      if (peek() == END) {
        return object;
      }
    }
    throw fault("not one JSON object");
  }

  private Map<String, Object> object(boolean filtered) throws IOException {
    Map<String, Object> object = new LinkedHashMap<>();
    for (boolean more = open('}'); more; more = hasNext('}')) {
      if (peek() != '"') {
        throw fault("a key in quotes is missing");
      }
      String key = string();
      if (syntax == Syntax.UNIQUE_KEYS && !UTF_8.newEncoder().canEncode(key)) {
        throw fault("a key has a lone surrogate"); // a parser that drops it would see another key
      }
      if (peek() != ':') {
        throw fault("a colon is missing");
      }
      at++;
      if (skipping) {
        value(false);
      } else if (filtered && !key.equals(only.getLast())) {
        skipping = true;
        value(false);
        skipping = false;
      } else {
        Object value = value(depth == 1 && !only.isEmpty() && key.equals(only.getFirst()));
        if (object.put(key, value) != null && syntax == Syntax.UNIQUE_KEYS) {
          throw fault("a key comes twice");
        }
      }
    }
    return object;
  }

  private List<Object> array() throws IOException {
    List<Object> items = new ArrayList<>();
    for (boolean more = open(']'); more; more = hasNext(']')) {
      items.add(value(false));
    }
    return items;
  }

  /** Passes an opening bracket. Returns whether an item follows. */
  private boolean open(char closing) throws IOException {
    if (++depth > MAX_DEPTH) {
      throw fault("it nests deeper than " + MAX_DEPTH + " levels");
    }
    at++;
    return !close(closing);
  }

  private boolean close(char closing) throws IOException {
    if (peek() != closing) {
      return false;
    }
    at++;
    depth--;
    return true;
  }

  private boolean hasNext(char closing) throws IOException {
    if (close(closing)) {
      return false;
    }
    if (byteAt(at) != ',') {
      throw fault("a comma or a closing bracket is missing");
    }
    at++;
    return syntax != Syntax.COMMENTED || !close(closing);
  }

  private Object value(boolean filtered) throws IOException {
    return switch (peek()) {
      case '{' -> object(filtered);
      case '[' -> array();
      case '"' -> string();
      case 't' -> literal("true", true);
      case 'f' -> literal("false", false);
      case 'n' -> literal("null", Json.Null.VALUE);
      default -> number();
    };
  }

  private Object literal(String word, Object value) throws IOException {
    for (int i = 0; i < word.length(); i++) {
      if (!accept(word.charAt(i))) {
        throw fault("a value is missing or misspelled");
      }
    }
    return value;
  }

  /** The smallest of Integer, Long and BigInteger that holds a whole number, or a JsonDecimal. */
  private Number number() throws IOException {
    int start = at;
    accept('-');
    if (!accept('0')) {
      digits();
    }
    int whole = at;
    if (accept('.')) {
      digits();
    }
    if (accept('e') || accept('E')) {
      var _ = accept('+') || accept('-');
      if (digits() > MAX_EXPONENT_DIGITS) {
        throw fault("an exponent is too large");
      }
    }
    if (at - start > MAX_NUMBER) {
      throw fault("a number is longer than " + MAX_NUMBER + " characters");
    }
    if (skipping) {
      return 0;
    }
    String number = new String(text, start, at - start, ISO_8859_1);
    if (at > whole) {
      return new JsonDecimal(number);
    }
    if (number.length() > SHORT_NUMBER && new BigInteger(number).bitLength() >= Long.SIZE) {
      return new BigInteger(number);
    }
    long value = Long.parseLong(number);
    if (value == (int) value) {
      return (int) value;
    }
    return value;
  }

  /** Returns how many it has passed. */
  private int digits() throws IOException {
    int start = at;
    while (byteAt(at) >= '0' && byteAt(at) <= '9') {
      at++;
    }
    if (at == start) {
      throw fault("a value is missing or misspelled");
    }
    return at - start;
  }

  private String string() throws IOException {
    at++;
    String first = unescapedPart();
    if (accept('"')) {
      return first;
    }
    StringBuilder string = new StringBuilder(first);
    do {
      if (!accept('\\')) {
        throw fault("a string is not closed, or has a control character");
      }
      string.append(escaped()).append(unescapedPart());
    } while (!accept('"'));
    return string.toString();
  }

  private String unescapedPart() {
    int start = at;
    int end = start;
    for (byte[] bytes = text; end < bytes.length; end++) {
      int next = bytes[end] & 0xff;
      if (next == '"' || next == '\\' || next < ' ') {
        break;
      }
    }
    at = end;
    return skipping ? "" : new String(text, start, end - start, UTF_8);
  }

  private char escaped() throws IOException {
    if (!accept('u')) {
      int known = "\"\\/bfnrt".indexOf(byteAt(at));
      if (known < 0) {
        throw fault("a backslash starts no known escape");
      }
      at++;
      return "\"\\/\b\f\n\r\t".charAt(known);
    }
    int unit = 0;
    for (int end = at + 4; at < end; at++) {
      if (!HexFormat.isHexDigit(byteAt(at))) {
        throw fault("an escape lacks its four hexadecimal digits");
      }
      unit = unit * 16 + HexFormat.fromHexDigit(byteAt(at));
    }
    return (char) unit;
  }

  /** Passes white space and any comments, and returns the byte after those. */
  private int peek() throws IOException {
    for (; at < text.length; at++) {
      int next = text[at] & 0xff;
      if (next == '/' && syntax == Syntax.COMMENTED) {
        moveToEndOfComment();
      } else if (next != ' ' && next != '\n' && next != '\r' && next != '\t') {
        return next;
      }
    }
    return END;
  }

  /** Stops on the comment's last byte. */
  private void moveToEndOfComment() throws IOException {
    at++;
    if (byteAt(at) == '/') {
      while (at + 1 < text.length && text[at + 1] != '\n' && text[at + 1] != '\r') {
        at++;
      }
      return;
    }
    if (accept('*')) {
      for (at++; at < text.length; at++) {
        if (text[at - 1] == '*' && text[at] == '/') {
          return;
        }
      }
    }
    throw fault("a comment is malformed or not closed");
  }

  private boolean accept(char wanted) {
    if (byteAt(at) != wanted) {
      return false;
    }
    at++;
    return true;
  }

  private int byteAt(int index) {
    return index < text.length ? text[index] & 0xff : END;
  }

  private IOException fault(String cause) {
    int line = 1;
    for (int i = Math.min(at, text.length) - 1; i >= 0; i--) {
      line += text[i] == '\n' ? 1 : 0;
    }
    return new IOException(cause + ", on line " + line);
  }
}
