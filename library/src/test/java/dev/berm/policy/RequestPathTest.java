package dev.berm.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URI;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequestPathTest {
  @ParameterizedTest
  @CsvSource({
    "/, /",
    "//a///b/, /a/b/",
    "/a/./b/../c, /a/c",
    "/a/b/.., /a/",
    "/../../a, /a",
    "/%61%2e%7E, /a.~",
    "/a/%2E%2e/b, /b",
    "/a%2fb%3f, /a%2Fb%3F",
    "/a[1]|\u00e9, /a%5B1%5D%7C%E9",
    "/.well-known/..a, /.well-known/..a",
    "/a;v=1, /a;v=1"
  })
  void pathsHaveOneForm(String raw, String normal) {
    assertThat(RequestPath.parse(raw)).hasToString(normal);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "*",
        "a",
        "/%",
        "/%4",
        "/%u002e",
        "/%00",
        "/a\0",
        "/a b",
        "/a\\b",
        "/a#b",
        "/..%2f",
        "/%2f..",
        "/..%5c",
        "/..;x/",
        "/%252e%252E/",
        "/%25%32%65./",
        "/..%20/"
      })
  void ambiguousPathsAreRefused(String raw) {
    assertThatThrownBy(() -> RequestPath.parse(raw)).isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void noServerCanFindADotSegmentInANormalPath() {
    Random random = new Random(5);
    List<String> pieces =
        List.of(
            "/", "/", "/", ".", "..", "a", "%2e", "%2E", "%2f", "%5c", "%25", "2e", "2f", "%61",
            ";", "%20", "\u00e9");
    int accepted = 0;
    for (int round = 0; round < 50_000; round++) {
      String raw =
          random
              .ints(random.nextInt(9), 0, pieces.size())
              .mapToObj(pieces::get)
              .collect(Collectors.joining("", "/", ""));
      RequestPath path;
      try {
        path = RequestPath.parse(raw);
      } catch (IllegalArgumentException refused) {
        continue;
      }
      accepted++;
      assertThat(RequestPath.parse(path.text())).isEqualTo(path);
      assertThat(URI.create("http://host" + path).normalize().getRawPath()).isEqualTo(path.text());
      String read = path.text();
      for (int decodings = 0; decodings < 4; decodings++) {
        assertThat(read.split("[/\\\\]", -1))
            .as(raw)
            .noneMatch(segment -> segment.matches("\\.\\.?(;.*)?"));
        read =
            Pattern.compile("%(\\p{XDigit}{2})")
                .matcher(read)
                .replaceAll(m ->
                    Matcher.quoteReplacement(Character.toString(Integer.parseInt(m.group(1), 16))));
      }
    }
    assertThat(accepted).isGreaterThan(20_000);
  }
}
