package dev.berm.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.policy.secret.Scrubber;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Map;

/** A reply is scrubbed the same wherever it is cut. See scripts/fuzz. */
public final class SecretFuzz {
  private SecretFuzz() {}

  /** The first byte chooses the size of the pieces. */
  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    Map<String, String> secrets = Map.of("abababac", "PLACEHOLDER", "made-up-1", "OTHER");
    Scrubber scrubber = new Scrubber(secrets);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    int piece = 1 + (input[0] & 15);
    for (int at = 0; at < bytes.length; at += piece) {
      out.writeBytes(
          scrubber.feed(
              Arrays.copyOfRange(bytes, at, Math.min(at + piece, bytes.length)),
              at + piece >= bytes.length,
              false));
    }
    assertThat(out.toString(ISO_8859_1))
        .isEqualTo(new Scrubber(secrets).scrub(new String(bytes, ISO_8859_1)))
        .doesNotContain(secrets.keySet());
  }
}
