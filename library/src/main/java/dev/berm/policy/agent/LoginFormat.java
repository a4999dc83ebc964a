package dev.berm.policy.agent;

import static dev.berm.policy.secret.LoginTokens.Part.ACCESS;
import static dev.berm.policy.secret.LoginTokens.Part.ID;
import static dev.berm.policy.secret.LoginTokens.Part.KEY;
import static dev.berm.policy.secret.LoginTokens.Part.REFRESH;

import dev.berm.policy.secret.LoginTokens;
import dev.berm.policy.secret.LoginTokens.Part;
import dev.berm.policy.secret.Placeholder;
import dev.berm.state.Json;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Where an agent keeps one OAuth login, and where it uses it.
 *
 * @param object the key of the object that has the tokens, or nothing for the whole file
 * @param keys for each part, its key in that object; a part with no key is never in the file
 * @param expiry the key of the time in milliseconds at which the access token expires, if any
 * @param hostsFrom the variable of a profile's secret, whose hosts get the access token too
 * @param hosts where else the access token goes
 * @param otherHosts the agent's other hosts, where no other account may be used either
 */
record LoginFormat(
    String agent,
    String object,
    Map<Part, String> keys,
    String expiry,
    String endpoint,
    String hostsFrom,
    List<String> hosts,
    List<String> otherHosts) {

  private static final String OPENAI = "auth.openai.com/oauth/token";
  private static final String GITHUB = "github.com/login/oauth/access_token";

  /** Codex refreshes a token that names no expiry after this time. */
  private static final long CODEX_LIFETIME_MILLIS = 8 * 86_400_000L;

  private static final String CODEX_REFRESHED = "last_refresh";

  private static final List<LoginFormat> ALL =
      List.of(
          new LoginFormat(
              "claude",
              "claudeAiOauth",
              Map.of(ACCESS, "accessToken", REFRESH, "refreshToken", KEY, ""),
              "expiresAt",
              "platform.claude.com/v1/oauth/token",
              "CLAUDE_CODE_OAUTH_TOKEN",
              List.of("claude.ai", "platform.claude.com", "mcp-proxy.anthropic.com"),
              List.of()),
          new LoginFormat(
              "codex",
              "tokens",
              Map.of(ACCESS, "access_token", REFRESH, "refresh_token", ID, "id_token"),
              "",
              OPENAI,
              "OPENAI_API_KEY",
              List.of("chatgpt.com", "auth.openai.com"),
              List.of()),
          new LoginFormat(
              "gemini",
              "",
              Map.of(ACCESS, "access_token", REFRESH, "refresh_token", ID, "id_token"),
              "expiry_date",
              "oauth2.googleapis.com/token",
              "",
              List.of("cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"),
              List.of("generativelanguage.googleapis.com", "aiplatform.googleapis.com")),
          new LoginFormat(
              "opencode",
              "openai",
              Map.of(ACCESS, "access", REFRESH, "refresh", ID, ""),
              "expires",
              OPENAI,
              "",
              List.of("chatgpt.com"),
              List.of("api.openai.com")),
          // For a first login only: GitHub's tokens do not expire, so stored ones are plain keys.
          new LoginFormat(
              "opencode",
              "github-copilot",
              Map.of(ACCESS, "", REFRESH, ""),
              "",
              GITHUB,
              "",
              List.of("*.githubcopilot.com"),
              List.of()),
          new LoginFormat(
              "copilot",
              "",
              Map.of(ACCESS, "", REFRESH, ""),
              "",
              GITHUB,
              "COPILOT_GITHUB_TOKEN",
              List.of(),
              List.of()));

  static List<LoginFormat> of(AgentLayout agent) {
    return ALL.stream().filter(format -> format.agent.equals(agent.name())).toList();
  }

  String name() {
    return agent.equals("opencode") ? agent + "-" + object : agent;
  }

  /** The name of the secret, on which its placeholder depends. */
  String nameOf(Part part) {
    return name() + " " + (part == KEY ? "key" : part.field().replace('_', ' '));
  }

  private Map<?, ?> objectIn(Map<String, Object> file) {
    return object.isEmpty() ? file : Json.map(file, object);
  }

  /** Empty if the file has no login, or only placeholders. */
  Optional<LoginTokens> read(Map<String, Object> file) {
    Map<?, ?> login = objectIn(file);
    Map<Part, String> parts = partsIn(file);
    if (parts.isEmpty()) {
      return Optional.empty();
    }
    String scope =
        Json.list(login, "scopes").stream().map(Object::toString).collect(Collectors.joining(" "));
    long expires = login.get(expiry) instanceof Number time ? time.longValue() : 0;
    LoginTokens tokens = new LoginTokens(parts, expires, 0, scope);
    // Instant.parse takes 7 ms to set up, and Codex's tokens usually name their own expiry.
    return Optional.of(
        tokens.expires() != 0 ? tokens : new LoginTokens(parts, codexExpiry(file), 0, scope));
  }

  private Map<Part, String> partsIn(Map<String, Object> file) {
    Map<?, ?> login = objectIn(file);
    Map<Part, String> parts = new HashMap<>();
    keys.forEach((part, key) -> {
      if (login.get(key) instanceof String value && LoginTokens.isToken(value)) {
        parts.put(part, value);
      }
    });
    return parts;
  }

  private static long codexExpiry(Map<String, Object> file) {
    try {
      return file.get(CODEX_REFRESHED) instanceof String time
          ? Instant.parse(time).toEpochMilli() + CODEX_LIFETIME_MILLIS
          : 0;
    } catch (DateTimeParseException e) {
      return 0;
    }
  }

  /** The file as the agent itself would leave it after a refresh. */
  Map<String, Object> refreshed(Map<String, Object> file, LoginTokens tokens) {
    Map<String, Object> times = Json.object(expiry, expiry.isEmpty() ? null : tokens.expires());
    if (agent.equals(AgentLayout.CLAUDE.name()) && tokens.refreshExpires() > 0) {
      times.put("refreshTokenExpiresAt", tokens.refreshExpires());
    }
    Map<String, Object> result = with(file, tokens.parts(), times);
    if (agent.equals(AgentLayout.CODEX.name())) {
      result.put(CODEX_REFRESHED, Instant.now().toString());
    }
    return result;
  }

  Map<String, Object> withPlaceholders(Map<String, Object> file) {
    Map<Part, String> parts = partsIn(file);
    parts.replaceAll((part, value) -> Placeholder.ofToken(nameOf(part), value));
    return parts.isEmpty() ? file : with(file, parts, Map.of());
  }

  private Map<String, Object> with(
      Map<String, Object> file, Map<Part, String> parts, Map<String, Object> more) {
    Map<String, Object> login = new LinkedHashMap<>();
    objectIn(file).forEach((key, value) -> login.put(key.toString(), value));
    keys.forEach((part, key) -> {
      if (!key.isEmpty() && parts.containsKey(part)) {
        login.put(key, parts.get(part));
      }
    });
    login.putAll(more);
    if (object.isEmpty()) {
      return login;
    }
    Map<String, Object> result = new LinkedHashMap<>(file);
    result.put(object, login);
    return result;
  }
}
