package dev.berm.policy.secret;

import dev.berm.state.Json;
import java.io.IOException;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a login consists of. Times are in milliseconds, or 0 if they are not known.
 *
 * @param refreshExpires when the refresh token expires, if the latest reply has said so
 */
public record LoginTokens(
    Map<Part, String> parts, long statedExpiry, long refreshExpires, String scope) {
  /** The parts, under the names that a token endpoint gives them. */
  public enum Part {
    ACCESS("access_token"),
    REFRESH("refresh_token"),
    ID("id_token"),
    /** The API key that a login to Anthropic's console ends with. */
    KEY("raw_key");

    private final String field;

    Part(String field) {
      this.field = field;
    }

    public String field() {
      return field;
    }
  }

  public LoginTokens {
    parts = Map.copyOf(parts);
  }

  @Override
  public String toString() {
    return "a login's tokens";
  }

  /** Reads the fields of a token endpoint's reply, or of {@link #fields}. */
  public static LoginTokens of(Map<String, Object> fields) {
    Map<Part, String> parts = new HashMap<>();
    for (Part part : Part.values()) {
      if (fields.get(part.field) instanceof String value && isToken(value)) {
        parts.put(part, value);
      }
    }
    return new LoginTokens(
        parts,
        fields.get("expires_at") instanceof Number millis
            ? millis.longValue()
            : timeAfter(fields.get("expires_in")),
        timeAfter(fields.get("refresh_token_expires_in")),
        fields.get("scope") instanceof String scope ? scope : "");
  }

  private static long timeAfter(@Nullable Object seconds) {
    return seconds instanceof Number number
        ? System.currentTimeMillis() + number.longValue() * 1000
        : 0;
  }

  public static boolean isToken(String value) {
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      if (c < ' ' || c > '~') {
        return false;
      }
    }
    return !value.isEmpty() && !value.contains(Secret.PLACEHOLDER_START);
  }

  public Map<String, Object> fields() {
    Map<String, Object> fields = Json.object("expires_at", statedExpiry, "scope", scope);
    parts.forEach((part, value) -> fields.put(part.field, value));
    return fields;
  }

  public Optional<String> get(Part part) {
    return Optional.ofNullable(parts.get(part));
  }

  public boolean isEmpty() {
    return parts.isEmpty();
  }

  /** When the access token expires, or 0. A JWT says so itself. */
  public long expires() {
    String head = Placeholder.publicPartOfToken(get(Part.ACCESS).orElse(""));
    try {
      return Placeholder.isClaims(head)
              && Json.readObject(
                          Base64.getUrlDecoder()
                              .decode(head.substring(head.indexOf('.') + 1, head.length() - 1)))
                      .get("exp")
                  instanceof Number seconds
          ? seconds.longValue() * 1000
          : statedExpiry;
    } catch (IOException | IllegalArgumentException notClaims) {
      return statedExpiry;
    }
  }

  /** A reply leaves out what has not changed. */
  LoginTokens renewedBy(LoginTokens newer) {
    Map<Part, String> all = new HashMap<>(parts);
    all.putAll(newer.parts);
    return new LoginTokens(
        all,
        newer.parts.containsKey(Part.ACCESS) ? newer.statedExpiry : statedExpiry,
        newer.refreshExpires,
        newer.scope.isEmpty() ? scope : newer.scope);
  }
}
