package dev.berm.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.OsText;
import dev.berm.state.JsonReader.Syntax;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** JSON as maps, lists and scalars. */
public final class Json {

  /** JSON's null, so that maps and lists never hold Java's. */
  enum Null {
    VALUE
  }

  private Json() {}

  /** An object from alternating keys and values, in order. A null value leaves its key out. */
  public static Map<String, Object> object(@Nullable Object... keysAndValues) {
    Map<String, Object> object = new LinkedHashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      Object value = keysAndValues[i + 1];
      if (value != null) {
        object.put(String.valueOf(keysAndValues[i]), value);
      }
    }
    return object;
  }

  /** As one line of printable ASCII. */
  public static String write(Object value) {
    StringBuilder out = new StringBuilder(256);
    JsonWriter.append(value, out, null);
    return out.toString();
  }

  /** The same, for a long text. The caller may empty {@code out} after each item of a list. */
  public static void write(Object value, StringBuilder out, Runnable afterItem) {
    JsonWriter.append(value, out, afterItem);
  }

  /** Parses exactly one object. */
  public static Map<String, Object> readObject(byte[] text) throws IOException {
    return new JsonReader(text, Syntax.STANDARD, List.of()).read();
  }

  /** Like {@link #readObject}, but a key may not come twice: parsers differ on which counts. */
  public static Map<String, Object> readUnambiguous(String text) throws IOException {
    return new JsonReader(text.getBytes(UTF_8), Syntax.UNIQUE_KEYS, List.of()).read();
  }

  /** Like {@link #readObject}, where anything but one object is an empty map. */
  public static Map<String, Object> readOrEmpty(byte[] text) {
    try {
      return readObject(text);
    } catch (IOException _) {
      return Map.of();
    }
  }

  /** Like {@link #readObject}, for an editor's settings: with comments and trailing commas. */
  public static Map<String, Object> readCommented(byte[] text) throws IOException {
    return new JsonReader(text, Syntax.COMMENTED, List.of()).read();
  }

  /** Like {@link #readCommented}, where anything but one object is an empty map. */
  public static Map<String, Object> readCommentedOrEmpty(String text) {
    try {
      return readCommented(OsText.encode(text));
    } catch (IOException _) {
      return Map.of();
    }
  }

  /**
   * The same, but of the object under {@code table} only one {@code entry} is kept. Most of a large
   * ~/.claude.json is the entries of other projects.
   */
  public static Map<String, Object> readCommentedOrEmpty(String text, String table, String entry) {
    try {
      return new JsonReader(OsText.encode(text), Syntax.COMMENTED, List.of(table, entry)).read();
    } catch (IOException _) {
      return Map.of();
    }
  }

  public static boolean isNull(Object value) {
    return value instanceof Null;
  }

  /** The list under a key, or an empty one. */
  public static List<?> list(Map<?, ?> object, String key) {
    return object.get(key) instanceof List<?> items ? items : List.of();
  }

  /** The object that some keys lead to, from the outside in, or an empty one. */
  public static Map<?, ?> map(Map<?, ?> object, String... keys) {
    Map<?, ?> found = object;
    for (String key : keys) {
      found = found.get(key) instanceof Map<?, ?> inner ? inner : Map.of();
    }
    return found;
  }
}
