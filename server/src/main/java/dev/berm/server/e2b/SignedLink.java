package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Digest;
import dev.berm.os.Tokens;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;
import java.util.function.Predicate;

/** The links that the SDK makes to upload or download one file without a token. */
final class SignedLink {
  private SignedLink() {}

  /** Tells whether the request was signed with a token, and is still valid. */
  static Predicate<String> test(Exchange exchange) {
    Optional<String> signature = exchange.query("signature");
    Optional<Long> expiry = exchange.numberInQuery("signature_expiration");
    if (signature.isEmpty()
        || expiry.filter(seconds -> seconds < Instant.now().getEpochSecond()).isPresent()) {
      return _ -> false;
    }
    String access = exchange.line().startsWith("GET") ? "read" : "write";
    String path = exchange.query("path").orElse("");
    String before = path + ":" + access + ":" + exchange.query("username").orElse("") + ":";
    String after = expiry.map(seconds -> ":" + seconds).orElse("");
    return token -> {
      byte[] hash = Digest.start("SHA-256").digest((before + token + after).getBytes(UTF_8));
      return Tokens.matches(
          signature, "v1_" + Base64.getEncoder().withoutPadding().encodeToString(hash));
    };
  }
}
