package dev.berm.policy.secret;

import dev.berm.core.os.OsText;
import dev.berm.state.Json;
import java.io.IOException;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The keys with which a request to AWS is signed. The session token may be empty. */
public record AwsKeys(String id, String secret, String sessionToken) {
  static final String SECRET_VARIABLE = "AWS_SECRET_ACCESS_KEY";

  private static final long RENEW_AHEAD_MILLIS = 120_000;

  /** Reads the value of an AWS secret. */
  public static AwsKeys unpack(String value) {
    String[] parts = value.split("\n", -1);
    return new AwsKeys(parts[0], parts[1], parts[2]);
  }

  String packed() {
    return id + "\n" + secret + "\n" + sessionToken;
  }

  @Override
  public String toString() {
    return "AWS keys";
  }

  AwsKeys checked() throws IOException {
    if (id.isEmpty() || secret.isEmpty()) {
      throw new IOException("it lacks an access key's id or its secret; provide both");
    }
    return new AwsKeys(
        SecretSources.checked(id),
        SecretSources.checked(secret),
        sessionToken.isEmpty() ? "" : SecretSources.checked(sessionToken));
  }

  /** Takes the JSON of a credential_process, or a shared credentials file. */
  static AwsKeys parse(String text, String profile) throws IOException {
    if (!text.strip().startsWith("{")) {
      return inProfiles(text, profile)
          .orElseThrow(() ->
              new IOException(
                  "it has no keys for the profile %s; set AWS_PROFILE, or give the JSON of a credential_process"
                      .formatted(profile)));
    }
    Map<String, Object> fields = object(text);
    return new AwsKeys(
        field(fields, "AccessKeyId"),
        field(fields, "SecretAccessKey"),
        field(fields, "SessionToken"));
  }

  static Optional<AwsKeys> inProfiles(String text, String profile) {
    Map<String, Object> fields = new HashMap<>();
    boolean wanted = false;
    for (String line : text.replace("\ufeff", "").lines().map(String::strip).toList()) {
      String[] pair = line.split("\\s*=\\s*", 2);
      if (line.startsWith("[")) {
        wanted = line.startsWith("[" + profile + "]");
      } else if (wanted && pair.length == 2) {
        fields.put(pair[0].toLowerCase(Locale.ROOT), pair[1]);
      }
    }
    return Optional.of(
            new AwsKeys(
                field(fields, "aws_access_key_id"),
                field(fields, "aws_secret_access_key"),
                field(fields, "aws_session_token")))
        .filter(keys -> !keys.id.isEmpty());
  }

  /** Shortly before the keys that a command has printed expire. */
  static long renewalTime(String text) throws IOException {
    String time = text.strip().startsWith("{") ? field(object(text), "Expiration") : "";
    try {
      return time.isEmpty()
          ? Long.MAX_VALUE
          : OffsetDateTime.parse(time).toInstant().toEpochMilli() - RENEW_AHEAD_MILLIS;
    } catch (DateTimeParseException e) {
      throw new IOException("its Expiration is not a time like 2030-01-31T12:00:00Z", e);
    }
  }

  private static Map<String, Object> object(String text) throws IOException {
    try {
      return Json.readObject(OsText.encode(text));
    } catch (IOException _) {
      throw new IOException("it is not valid JSON"); // the parser would quote the text
    }
  }

  private static String field(Map<String, Object> fields, String name) {
    return fields.get(name) instanceof String text ? text : "";
  }
}
