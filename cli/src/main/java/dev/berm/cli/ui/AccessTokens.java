package dev.berm.cli.ui;

import dev.berm.os.Tokens;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A link holds a one-time ticket, which the page exchanges for the token. So a link left in a
 * browser's arguments or history grants nothing.
 */
final class AccessTokens {
  private static final int DIGITS = 32;

  private final String token = Tokens.make(DIGITS);
  private final Consumer<String> announce;
  private String ticket = Tokens.make(DIGITS);

  AccessTokens(Consumer<String> announce) {
    this.announce = announce;
  }

  synchronized void announce() {
    announce.accept(ticket);
  }

  /** Gives the token for the current ticket, and announces the next one. */
  synchronized Optional<String> redeem(String offered) {
    if (!Tokens.matches(Optional.of(offered), ticket)) {
      return Optional.empty();
    }
    ticket = Tokens.make(DIGITS);
    announce();
    return Optional.of(token);
  }

  boolean isToken(String offered) {
    return Tokens.matches(Optional.of(offered), token);
  }
}
