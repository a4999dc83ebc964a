package dev.berm.policy.secret;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A secret with the source of its value. It is no record, so that nothing prints it. */
public final class Credential {
  /** An earlier value may still be valid, so replies are searched for some of those too. */
  private static final int REMEMBERED = 6;

  private static final int GENERATION = "-01234567".length();

  private final Secret secret;
  private final SecretSource source;
  private final boolean token;
  private final String placeholderCore;
  private final Deque<String> values = new ArrayDeque<>();
  private volatile Map<String, String> replacements = Map.of();

  /** With {@code token}, it is a part of a login. */
  Credential(Secret secret, SecretSource source, boolean token) {
    this.secret = secret;
    this.source = source;
    this.token = token;
    this.placeholderCore = secret.placeholder();
    source.value().ifPresent(this::remember);
  }

  public Secret secret() {
    return secret;
  }

  public SecretSource source() {
    return source;
  }

  /** The value to send now. From here on, replies are searched for it. */
  public Optional<String> value() {
    Optional<String> value = source.value();
    value.ifPresent(this::remember);
    return value;
  }

  synchronized void remember(String value) {
    if (values.contains(value)) {
      return;
    }
    values.addFirst(value);
    if (values.size() > REMEMBERED) {
      values.removeLast();
    }
    Map<String, String> all = new HashMap<>();
    for (String known : values) {
      if (secret.isAws()) {
        AwsKeys keys = AwsKeys.unpack(known);
        all.put(keys.id(), placeholderCore);
        all.put(keys.secret(), Secret.placeholderOf(AwsKeys.SECRET_VARIABLE));
        if (!keys.sessionToken().isEmpty()) {
          all.put(keys.sessionToken(), placeholderCore);
        }
      } else if (!token || known.length() >= Secret.SHORTEST_KEY) {
        String placeholder = placeholderOf(known);
        int shared = placeholder.indexOf(placeholderCore);
        int publicLength =
            known.regionMatches(0, placeholder, 0, shared)
                    && known.length() >= shared + Secret.SHORTEST_KEY
                ? shared
                : 0;
        all.put(known.substring(publicLength), placeholder.substring(publicLength));
      }
    }
    replacements = Map.copyOf(all);
  }

  /** The secret part of each recent value, with its placeholder. */
  Map<String, String> replacements() {
    return replacements;
  }

  String placeholderOf(String value) {
    if (token) {
      return Placeholder.ofToken(secret.variable(), value);
    }
    return secret.prefix().orElse(secret.isAws() ? "" : Placeholder.prefixOf(value))
        + placeholderCore;
  }

  public boolean isIn(String text) {
    return text.contains(placeholderCore);
  }

  /** A text with the value in place of its first placeholder, whichever prefix that has. */
  public String substitute(String text, String value) {
    int at = text.indexOf(placeholderCore);
    if (at < 0) {
      return text;
    }
    int end = at + placeholderCore.length();
    if (token && text.startsWith("-", end)) {
      end = Math.min(text.length(), end + GENERATION);
    }
    return text.substring(0, at - prefixBefore(text, at).length()) + value + text.substring(end);
  }

  private String prefixBefore(String text, int at) {
    int start = at;
    while (start > 0
        && (Character.isLetterOrDigit(text.charAt(start - 1))
            || "._-".indexOf(text.charAt(start - 1)) >= 0)) {
      start--;
    }
    String word = text.substring(start, at);
    if (word.isEmpty() || (token && Placeholder.isClaims(word))) {
      return word;
    }
    return Stream.concat(secret.prefix().stream(), Placeholder.prefixes().stream())
        .filter(word::endsWith)
        .findFirst()
        .orElse("");
  }
}
