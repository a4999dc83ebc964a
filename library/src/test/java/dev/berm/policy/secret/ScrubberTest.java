package dev.berm.policy.secret;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScrubberTest {
  private static final String VALUE = "ababc-secret";

  private static String stream(String text, boolean keepLength, Random random) {
    Scrubber scrubber = new Scrubber(Map.of(VALUE, "PLACEHOLDER-OF-ANY-LENGTH"));
    StringBuilder out = new StringBuilder();
    for (int at = 0, end; at < text.length(); at = end) {
      end = Math.min(text.length(), at + random.nextInt(20));
      out.append(
          new String(
              scrubber.feed(
                  text.substring(at, end).getBytes(UTF_8), end == text.length(), keepLength),
              UTF_8));
    }
    return out.toString();
  }

  @Test
  void howAStreamIsCutMakesNoDifference() {
    Random random = new Random(10);
    List<String> pieces = List.of(VALUE, "a", "ab", "abab", "c-secre", "t", "\n");
    for (int round = 0; round < 20_000; round++) {
      String text =
          random
              .ints(random.nextInt(10), 0, pieces.size())
              .mapToObj(pieces::get)
              .collect(Collectors.joining());
      assertThat(stream(text, false, random))
          .isEqualTo(text.replace(VALUE, "PLACEHOLDER-OF-ANY-LENGTH"));
      assertThat(stream(text, true, random)).isEqualTo(text.replace(VALUE, "PLACEHOLDER-"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "a:", "ab:", "abc:"})
  void basicAuthenticationIsScrubbedAfterAnyUserName(String user) {
    String encoded = Base64.getEncoder().encodeToString((user + VALUE + ":rest").getBytes(UTF_8));
    String scrubbed = stream(encoded, true, new Random(11));
    assertThat(new String(Base64.getDecoder().decode(scrubbed), ISO_8859_1))
        .contains("ACEHOLDE")
        .doesNotContain("secre");
  }
}
