package dev.berm.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** JSON as maps, lists and scalars. Jackson's tree model would add 150 ms to every start. */
public final class Json {
  /** Set up on first use, since many runs read no JSON. */
  private static final class Strict {
    static final JsonFactory FACTORY = new JsonFactory();
  }

  /** JSON's null, so that maps and lists never hold Java's. */
  private enum Null {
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
    return readObject(Strict.FACTORY, new String(text, UTF_8));
  }

  /** Like {@link #readObject}, but a key may not come twice: parsers differ on which counts. */
  public static Map<String, Object> readUnambiguous(String text) throws IOException {
    return readObject(
        new JsonFactory().enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION), text);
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
    JsonFactory lenient =
        JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .build();
    return readObject(lenient, new String(text, UTF_8).replaceFirst("^\ufeff", ""));
  }

  /** Like {@link #readCommented}, where anything but one object is an empty map. */
  public static Map<String, Object> readCommentedOrEmpty(String text) {
    try {
      return readCommented(OsText.encode(text));
    } catch (IOException _) {
      return Map.of();
    }
  }

  private static Map<String, Object> readObject(JsonFactory factory, String text)
      throws IOException {
    try (JsonParser in = factory.createParser(text)) {
      if (in.nextToken() == JsonToken.START_OBJECT) {
        Map<String, Object> object = readMembers(in);
        if (in.nextToken() == null) {
          return object;
        }
      }
      throw new IOException("not one JSON object");
    }
  }

  private static Map<String, Object> readMembers(JsonParser in) throws IOException {
    Map<String, Object> object = new LinkedHashMap<>();
    for (String key; (key = in.nextFieldName()) != null; ) {
      in.nextToken();
      object.put(key, read(in));
    }
    return object;
  }

  private static Object read(JsonParser in) throws IOException {
    return switch (in.currentToken()) {
      case START_OBJECT -> readMembers(in);
      case START_ARRAY -> {
        List<Object> items = new ArrayList<>();
        while (in.nextToken() != JsonToken.END_ARRAY) {
          items.add(read(in));
        }
        yield items;
      }
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> in.getNumberValueExact();
      case VALUE_TRUE, VALUE_FALSE -> in.getBooleanValue();
      case VALUE_NULL -> Null.VALUE;
      default -> in.getText();
    };
  }

  /**
   * The string under a key that is not the first, in a line from {@link #write} with no object
   * nested in it. It is empty if there is none, or the line is cut short. Loading the parser would
   * delay a live grant by 20 ms.
   */
  public static String findString(byte[] line, String key) {
    String text = new String(line, UTF_8).strip();
    String start = ",\"".concat(key).concat("\":\""); // in a value, the quotes would be escaped
    int at = text.indexOf(start);
    return at < 0 || !text.endsWith("}") ? "" : JsonWriter.unquote(text, at + start.length());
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
