package dev.berm.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;

/** Secrets that a client proves by sending them. */
public final class Tokens {
  private static final SecureRandom RANDOM = new SecureRandom();

  private Tokens() {}

  /** So many hexadecimal digits. */
  public static String make(int length) {
    byte[] bytes = new byte[length / 2];
    RANDOM.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  /** Its time tells nothing of the expected text. */
  public static boolean matches(Optional<String> sent, String expected) {
    return sent.isPresent()
        && MessageDigest.isEqual(sent.get().getBytes(UTF_8), expected.getBytes(UTF_8));
  }
}
