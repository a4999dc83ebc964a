package dev.berm.policy.secret;

import dev.berm.policy.Placeholder;
import dev.berm.policy.Secret;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a login consists of. It is no record, so that nothing prints it by accident. */
public final class LoginTokens {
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

  private final Map<Part, String> parts;
  private final long expires;
  private final long refreshExpires;
  private final String scope;

  /** The time is in milliseconds, or 0 if it is not known. */
  public LoginTokens(Map<Part, String> parts, long expires, String scope) {
    this(parts, expires, 0, scope);
  }

  private LoginTokens(Map<Part, String> parts, long expires, long refreshExpires, String scope) {
    this.refreshExpires = refreshExpires;
    this.parts = Map.copyOf(parts);
    this.expires = expires;
    this.scope = scope;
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

  /** When the refresh token expires, if the latest reply has said so. */
  public Optional<Long> refreshExpires() {
    return Optional.of(refreshExpires).filter(time -> time > 0);
  }

  public static boolean isToken(String value) {
    return !value.isEmpty()
        && !value.contains(Secret.PLACEHOLDER_START)
        && value.chars().allMatch(c -> c >= ' ' && c <= '~');
  }

  public Map<String, Object> fields() {
    Map<String, Object> fields = Json.object("expires_at", expires, "scope", scope);
    parts.forEach((part, value) -> fields.put(part.field, value));
    return fields;
  }

  public Optional<String> get(Part part) {
    return Optional.ofNullable(parts.get(part));
  }

  public boolean isEmpty() {
    return parts.isEmpty();
  }

  public String scope() {
    return scope;
  }

  /** When the access token expires, or 0. A JWT says so itself. */
  public long expires() {
    String head = Placeholder.publicPartOfToken(get(Part.ACCESS).orElse(""));
    try {
      return Placeholder.isClaims(head)
              && Json.readObject(Base64.getUrlDecoder().decode(head.split("[.]", -1)[1])).get("exp")
                  instanceof Number seconds
          ? seconds.longValue() * 1000
          : expires;
    } catch (IOException | IllegalArgumentException notClaims) {
      return expires;
    }
  }

  /** A reply leaves out what has not changed. */
  LoginTokens renewedBy(LoginTokens newer) {
    Map<Part, String> all = new HashMap<>(parts);
    all.putAll(newer.parts);
    return new LoginTokens(
        all,
        newer.parts.containsKey(Part.ACCESS) ? newer.expires : expires,
        newer.refreshExpires,
        newer.scope.isEmpty() ? scope : newer.scope);
  }
}
