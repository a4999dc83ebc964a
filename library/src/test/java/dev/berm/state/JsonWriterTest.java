package dev.berm.state;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class JsonWriterTest {
  private final Random random = new Random(9);

  private String text() {
    StringBuilder text = new StringBuilder();
    for (int n = random.nextInt(8); n > 0; n--) {
      text.append((char) random.nextInt(random.nextInt(4) == 0 ? 0x10000 : 0x82));
    }
    return text.toString();
  }

  private Object value(int depth) {
    return switch (random.nextInt(depth == 0 ? 4 : 6)) {
      case 0, 1 -> text();
      case 2 -> random.nextBoolean();
      case 3 ->
          List.of(random.nextLong(), random.nextDouble(), BigDecimal.TEN).get(random.nextInt(3));
      case 4 -> Stream.generate(() -> value(depth - 1)).limit(random.nextInt(4)).toList();
      default -> {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int n = random.nextInt(4); n > 0; n--) {
          object.put(text(), value(depth - 1));
        }
        yield object;
      }
    };
  }

  @Test
  void writesWhatJacksonWould() throws Exception {
    JsonMapper jackson = JsonMapper.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();
    for (int i = 0; i < 5000; i++) {
      Object value = value(3);
      assertThat(Json.write(value))
          .isEqualTo(jackson.writeValueAsString(value).replace("\u007f", "\\u007F"));
    }
  }

  @Test
  void aNullThatWasReadIsWrittenBack() throws Exception {
    String text = "{\"a\":null,\"b\":[null,{}]}";
    assertThat(Json.write(Json.readObject(text.getBytes(US_ASCII)))).isEqualTo(text);
  }
}
