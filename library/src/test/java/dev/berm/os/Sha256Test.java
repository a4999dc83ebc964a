package dev.berm.os;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.Digest;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class Sha256Test {
  @Test
  void agreesWithTheJdkAtEveryLengthAroundItsBlocks() {
    Random random = new Random(1);
    for (int length : IntStream.concat(IntStream.range(0, 300), IntStream.of(3 << 20)).toArray()) {
      byte[] content = new byte[length];
      random.nextBytes(content);
      assertThat(Sha256.hex(content))
          .as("%d bytes", length)
          .isEqualTo(Digest.of("SHA-256", content));
    }
  }
}
