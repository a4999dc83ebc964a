package dev.berm.secret;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.address.Endpoint;
import dev.berm.host.Host;
import dev.berm.policy.Policy;
import dev.berm.policy.Secret;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The real values of a run's secrets. They exist only in Berm's own memory. */
public final class Vault {
  /** A secret with its value. It is no record, so that nothing prints it by accident. */
  public static final class Held {
    private final Secret secret;
    private final String placeholder;
    private final String value;

    Held(Secret secret, String value) {
      this.secret = secret;
      this.placeholder = secret.placeholder();
      this.value = value;
    }

    public Secret secret() {
      return secret;
    }

    /** A header's value with the real secret for the placeholder, if it has the placeholder. */
    public Optional<String> fill(String header) {
      if (header.contains(placeholder)) {
        return Optional.of(header.replace(placeholder, value));
      }
      if (!header.regionMatches(true, 0, "Basic ", 0, 6)) {
        return Optional.empty();
      }
      try {
        String pair =
            new String(Base64.getDecoder().decode(header.substring(6).strip()), ISO_8859_1);
        return Optional.of(pair)
            .filter(text -> text.contains(placeholder))
            .map(text ->
                "Basic "
                    + Base64.getEncoder()
                        .encodeToString(text.replace(placeholder, value).getBytes(ISO_8859_1)));
      } catch (IllegalArgumentException notBase64) {
        return Optional.empty();
      }
    }
  }

  private static final int ENDING = 20;

  private final List<Held> all;

  /** A value may be part of another. */
  private final List<Held> longestFirst;

  private Vault(List<Held> all) {
    this.all = all;
    this.longestFirst = new ArrayList<>(all);
    longestFirst.sort((one, other) -> other.value.length() - one.value.length());
  }

  /**
   * Reads every value, or stops the run. Those that toolchains have found are given, by variable.
   */
  public static Vault open(Host host, Policy policy, Map<String, String> found) {
    return new Vault(
        policy.secrets().stream()
            .map(secret -> new Held(secret, SecretSource.read(host, policy, secret, found)))
            .toList());
  }

  public List<Held> heldFor(Endpoint to) {
    return all.stream().filter(held -> held.secret.isFor(to)).toList();
  }

  /** A new scrubber for one stream of replies, if any secret is for this host. */
  public Optional<Scrubber> scrubberFor(Endpoint to) {
    Map<String, String> placeholders = new HashMap<>();
    heldFor(to).forEach(held -> placeholders.put(held.value, held.placeholder));
    return placeholders.isEmpty() ? Optional.empty() : Optional.of(new Scrubber(placeholders));
  }

  /** Puts placeholders into a text that is about to go into the sandbox or the log. */
  public String conceal(String text) {
    for (Held held : longestFirst) {
      text = text.replace(held.value, held.placeholder);
      // Claude Code remembers an approved key by its ending.
      if (held.value.length() > ENDING) {
        text = text.replace(ending(held.value), ending(held.placeholder));
      }
    }
    return text;
  }

  private static String ending(String key) {
    return '"' + key.substring(key.length() - ENDING) + '"';
  }
}
