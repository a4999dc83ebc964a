package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Base64;
import java.util.Optional;

/** The user and the password in a header of Basic authentication. */
final class BasicAuth {
  private BasicAuth() {}

  static Optional<String> decode(String header) {
    try {
      return header.regionMatches(true, 0, "Basic ", 0, 6)
          ? Optional.of(
              new String(Base64.getDecoder().decode(header.substring(6).strip()), ISO_8859_1))
          : Optional.empty();
    } catch (IllegalArgumentException notBase64) {
      return Optional.empty();
    }
  }

  static String encode(String pair) {
    return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(ISO_8859_1));
  }
}
