package dev.berm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.policy.Secret;
import dev.berm.sys.Sha256;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The content of the host's login file. */
record Login(Agent agent, Map<String, Object> fields) {
  private static final Pattern TOKEN = Pattern.compile("[\\w.~+/=:-]{1,16384}");

  /** In a file with an entry for each provider, the rest may say where its key is sent. */
  private static final Set<Object> REFRESHED = Set.of("access", "refresh", "expires");

  static Optional<Login> parse(Agent agent, byte[] file) {
    try {
      return Optional.of(new Login(agent, Json.readObject(file)));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  byte[] bytes() {
    return Json.write(fields).getBytes(UTF_8);
  }

  private List<String> tokens() {
    return agent.tokens().isEmpty() ? List.copyOf(fields.keySet()) : agent.tokens();
  }

  String digestOfTokens() {
    List<Object> tokens = tokens().stream().map(key -> fields.getOrDefault(key, "")).toList();
    return Sha256.hex(Json.write(tokens).getBytes(UTF_8));
  }

  /** Claude Code keeps the user's logins to other services in the same file. They stay outside. */
  Login forSandbox() {
    Map<String, Object> kept = new LinkedHashMap<>(fields);
    if (agent.isClaude()) {
      kept.keySet().retainAll(agent.tokens());
    }
    return new Login(agent, kept);
  }

  /** Takes refreshed tokens out of a login file that the sandbox wrote, and nothing else. */
  Login withTokensFrom(Map<String, Object> sandboxes) {
    if (!account(fields).equals(account(sandboxes))) {
      return this; // a new login, which is that project's alone
    }
    Map<String, Object> merged = new LinkedHashMap<>(fields);
    for (String key : tokens()) {
      merged.computeIfPresent(key, (_, old) -> merge(old, sandboxes.get(key)));
    }
    return new Login(agent, merged);
  }

  /** Only Codex's file names the account. */
  private static Optional<Object> account(Map<String, Object> login) {
    return login.get("tokens") instanceof Map<?, ?> tokens
        ? Optional.ofNullable(tokens.get("account_id"))
        : Optional.empty();
  }

  /** Keeps the shape: only a token can replace a string, and only a number a number. */
  private Object merge(Object old, @Nullable Object offered) {
    if (old instanceof Map<?, ?> object && offered instanceof Map<?, ?> other) {
      Map<Object, Object> merged = new LinkedHashMap<>();
      object.forEach((key, value) ->
          merged.put(
              key,
              agent.tokens().isEmpty() && !REFRESHED.contains(key)
                  ? value
                  : merge(value, other.get(key))));
      return merged;
    }
    if (old instanceof String
        && offered instanceof String text
        && TOKEN.matcher(text).matches()
        && !text.startsWith(Secret.PLACEHOLDER_START)) {
      return text;
    }
    return old instanceof Number && offered instanceof Number ? offered : old;
  }
}
