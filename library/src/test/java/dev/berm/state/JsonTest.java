package dev.berm.state;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.berm.state.JsonReader.Syntax;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The texts here have one character for each byte. */
class JsonTest {
  private static final String SCALARS =
      """
      true false null 0 -0 -0.0 7 1.50 1e3 2E-2 3e+1 1e99999999999 2147483647 2147483648 -2147483648 \
      9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809\
      """;
  private static final String IN_STRINGS =
      "a b a b // /* \\\" \\\\ \\/ \\b\\f\\n\\r\\t \\u0061 \\u20Ac \u00c3\u00a9 \u00e2\u0082 \u00ff";
  private static final String DAMAGE =
      ",|,|:|\"|\\|\\u|{|}|[|]|0|-|+|.|e|x|'|/|*| |\t|\n|\r|/**/|/*/|/* * / */|//a\n|//\r|\u00a0";

  private final Random random = new Random(1);

  private String oneOf(String choices, String separator) {
    String[] all = choices.split(separator, -1);
    return all[random.nextInt(all.length)];
  }

  private String string() {
    StringJoiner string = new StringJoiner("", "\"", "\"");
    for (int n = random.nextInt(3); n > 0; n--) {
      string.add(oneOf(IN_STRINGS, " "));
    }
    return string.toString();
  }

  private String container(boolean object, int depth) {
    StringJoiner items = new StringJoiner(",", object ? "{" : "[", object ? "}" : "]");
    for (int n = random.nextInt(4); n > 0; n--) {
      String value =
          switch (random.nextInt(depth == 0 ? 2 : 4)) {
            case 0 -> string();
            case 1 -> oneOf(SCALARS, " ");
            default -> container(random.nextBoolean(), depth - 1);
          };
      items.add(object ? string() + ":" + value : value);
    }
    return items.toString();
  }

  private String perhapsDamaged() {
    StringBuilder text = new StringBuilder(container(true, 2));
    for (int n = random.nextInt(3); n > 0; n--) {
      int at = random.nextInt(text.length() + 1);
      text.replace(at, at + random.nextInt(2), oneOf(DAMAGE + "|", "[|]"));
    }
    return random.nextInt(20) == 0
        ? text.substring(0, random.nextInt(text.length() + 1))
        : "" + text;
  }

  /** Spells out each scalar's class, since callers test for Integer. */
  private static Object typed(Object value) {
    if (value instanceof Map<?, ?> object) {
      List<Object> members = new ArrayList<>(List.of("object"));
      object.forEach((key, member) -> members.add(List.of(key, typed(member))));
      return members;
    }
    if (value instanceof List<?> items) {
      return items.stream().map(JsonTest::typed).toList();
    }
    if (value instanceof JsonDecimal decimal) {
      return typed(new BigDecimal(decimal.toString()));
    }
    return value == null || Json.isNull(value) ? "null" : value.getClass() + " " + value;
  }

  private static Optional<Object> read(String text, Syntax syntax) {
    try {
      return Optional.of(
          typed(new JsonReader(text.getBytes(ISO_8859_1), syntax, List.of()).read()));
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  private static Optional<Object> read(String text, JsonMapper jackson) {
    try {
      Object value = jackson.readValue(new String(text.getBytes(ISO_8859_1), UTF_8), Object.class);
      return value instanceof Map ? Optional.of(typed(value)) : Optional.empty();
    } catch (IOException | NumberFormatException _) {
      return Optional.empty();
    }
  }

  @ParameterizedTest
  @EnumSource
  void acceptsAndRefusesWhatJacksonDoes(Syntax syntax) {
    JsonMapper jackson =
        JsonMapper.builder()
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .configure(StreamReadFeature.STRICT_DUPLICATE_DETECTION, syntax == Syntax.UNIQUE_KEYS)
            .configure(JsonReadFeature.ALLOW_JAVA_COMMENTS, syntax == Syntax.COMMENTED)
            .configure(JsonReadFeature.ALLOW_TRAILING_COMMA, syntax == Syntax.COMMENTED)
            .build();
    int accepted = 0;
    for (int round = 0; round < 20_000; round++) {
      String text = perhapsDamaged();
      Optional<Object> own = read(text, syntax);
      assertThat(own).as("%s", text).isEqualTo(read(text, jackson));
      accepted += own.isPresent() ? 1 : 0;
    }
    assertThat(accepted).isBetween(5_000, 15_000);
  }

  @Test
  void onlyTheChosenEntryIsKeptAndTheOthersAreStillChecked() {
    String text =
        "{'p':{'x':{'a':['}\\'',1.5]},'own':{'p':{'x':1}},'y':2},'q':{'x':3}}".replace('\'', '"');
    assertThat(Json.write(Json.readCommentedOrEmpty(text, "p", "own")))
        .isEqualTo("{'p':{'own':{'p':{'x':1}}},'q':{'x':3}}".replace('\'', '"'));
    assertThat(Json.readCommentedOrEmpty(text.replace("1.5", "1."), "p", "own")).isEmpty();
  }

  @Test
  void onlyAnEditorsSettingsMayHaveAByteOrderMark() throws IOException {
    byte[] text = "\ufeff{\"a\":1}".getBytes(UTF_8);
    assertThat(Json.readCommented(text)).isEqualTo(Map.of("a", 1));
    assertThatIOException().isThrownBy(() -> Json.readObject(text));
  }

  @Test
  void inputPastALimitIsRefused() {
    String deepest = "[".repeat(999) + "]".repeat(999);
    for (String value : List.of(deepest, "1".repeat(1000))) {
      assertThat(Json.readCommentedOrEmpty("{\"a\":" + value + "}").size()).isOne();
    }
    for (String value : List.of("[" + deepest + "]", "[".repeat(1 << 20), "1".repeat(1001))) {
      assertThat(Json.readCommentedOrEmpty("{\"a\":" + value + "}").size()).isZero();
    }
  }

  @Test
  void anErrorNamesTheLineAndQuotesNothing() {
    assertThatIOException()
        .isThrownBy(() -> Json.readObject("{\r\n\"a\": token}".getBytes(UTF_8)))
        .withMessage("a value is missing or misspelled, on line 2");
  }

  /** Berm writes a byte of a file name that is not UTF-8 as a lone surrogate, also in a key. */
  @Test
  void whatWasWrittenIsReadBack() throws IOException {
    Map<String, Object> object = Map.of("\udc80\"", List.of("\udcff\\\n\ud83d\ude00", 1L << 40));
    assertThat(Json.readObject(Json.write(object).getBytes(UTF_8))).isEqualTo(object);
  }

  @Test
  void aKeyThatParsersMayReadDifferentlyIsAmbiguous() throws IOException {
    assertThat(Json.readUnambiguous("{\"a\":1,\"a\\ud83d\\ude00\":2}")).hasSize(2);
    assertThatIOException().isThrownBy(() -> Json.readUnambiguous("{\"a\":1,\"a\\ud83d\":2}"));
    assertThatIOException().isThrownBy(() -> Json.readUnambiguous("{\"a\":1,\"\\u0061\":2}"));
  }

  @Test
  void aDecimalIsWrittenBackAsItWasRead() throws IOException {
    String text = "{\"a\":3600.50,\"b\":[0.1234567890123456789012,1e-7]}";
    Map<String, Object> object = Json.readObject(text.getBytes(UTF_8));
    assertThat(Json.write(object)).isEqualTo(text);
    assertThat(object).isEqualTo(Json.readCommentedOrEmpty(text));
    assertThat(((Number) object.get("a")).longValue()).isEqualTo(3600);
  }
}
