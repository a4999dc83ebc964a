package dev.berm.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;

/** Secrets that a client proves by sending them. */
public final class Tokens {
  private static final SecureRandom RANDOM = new SecureRandom();

  private Tokens() {}

  /** A random token of that many hexadecimal digits. */
  public static String make(int length) {
    byte[] bytes = new byte[length / 2];
    RANDOM.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  /** Compares in constant time. */
  public static boolean matches(Optional<String> sent, String expected) {
    return sent.isPresent()
        && MessageDigest.isEqual(sent.get().getBytes(UTF_8), expected.getBytes(UTF_8));
  }
}
