package dev.berm.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class JsonTest {
  @Test
  void findStringAgreesWithTheParser() {
    Random random = new Random(1);
    List<String> parts = List.of("\"", "\\", ",\"project\":\"", "\n", "\u00e9", "\udc80", "}", "u");
    for (int round = 0; round < 500; round++) {
      StringBuilder text = new StringBuilder();
      random.ints(random.nextInt(8), 0, parts.size()).forEach(i -> text.append(parts.get(i)));
      String written = Json.write(Json.object("a", text, "b", List.of(text), "project", text));
      byte[] line = written.getBytes(StandardCharsets.UTF_8);
      assertThat(Json.findString(line, "project")).isEqualTo(Json.readOrEmpty(line).get("project"));
      assertThat(Json.findString(line, "checkout")).isEmpty();
      assertThat(Json.findString(Arrays.copyOf(line, line.length - 2), "project")).isEmpty();
    }
  }
}
