package dev.berm.cli.ui;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Who may use the page. A link holds a ticket, which the page trades once for the token. So a link
 * that is left in a browser's arguments or history is worth nothing.
 */
final class AccessTokens {
  private final SecureRandom random = new SecureRandom();
  private final String token = fresh();
  private final Consumer<String> announce;
  private String ticket = fresh();

  AccessTokens(Consumer<String> announce) {
    this.announce = announce;
  }

  synchronized void announce() {
    announce.accept(ticket);
  }

  /** Gives the token for the current ticket, and announces the next one. */
  synchronized Optional<String> redeem(String offered) {
    if (!same(ticket, offered)) {
      return Optional.empty();
    }
    ticket = fresh();
    announce();
    return Optional.of(token);
  }

  boolean isToken(String offered) {
    return same(token, offered);
  }

  private static boolean same(String secret, String offered) {
    return MessageDigest.isEqual(secret.getBytes(UTF_8), offered.getBytes(UTF_8));
  }

  private String fresh() {
    byte[] bytes = new byte[16];
    random.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }
}
