package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TrustStoresTest {
  private static String name(String... contents) {
    return TrustStores.bundleName(
        Stream.of(contents).map(content -> content.getBytes(US_ASCII)).toList());
  }

  @Test
  void bundlesWithTheSameLengthAndCrcAreCachedApart() {
    assertThat(name("roots", "plumless"))
        .isEqualTo(name("roots", "plumless"))
        .isNotEqualTo(name("roots", "buckeroo"));
  }
}
