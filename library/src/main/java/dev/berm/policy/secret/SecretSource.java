package dev.berm.policy.secret;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Where a secret's value comes from while a run lasts. */
public interface SecretSource {
  /** The latest value, without waiting. Empty if there is none, as before a login. */
  Optional<String> value();

  /** Present while the value is out of date. It ends with the reason if the renewal has failed. */
  default Optional<CompletableFuture<Optional<String>>> renewal() {
    return Optional.empty();
  }

  /** A server has rejected this value, as with status 401. */
  default void rejected(String value) {}
}
