package dev.berm.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.text.Json;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes refreshed tokens out of a login file that the sandbox wrote, and nothing else. */
final class Login {
  private static final Pattern TOKEN = Pattern.compile("[\\w.~+/=:-]{1,16384}");

  private Login() {}

  /** The host's file with the new tokens in it, or nothing if there are none. */
  static Optional<byte[]> refreshed(
      byte[] hostsFile, Map<String, Object> sandboxes, List<String> keys) {
    Map<String, Object> hosts;
    try {
      hosts = Json.readObject(hostsFile);
    } catch (IOException e) {
      return Optional.empty(); // the host's agent is in the middle of writing it
    }
    Map<String, Object> merged = new LinkedHashMap<>(hosts);
    keys.forEach(key -> merged.computeIfPresent(key, (_, old) -> merge(old, sandboxes.get(key))));
    return merged.equals(hosts)
        ? Optional.empty()
        : Optional.of(Json.write(merged).getBytes(UTF_8));
  }

  /** Keeps the shape: only a token can replace a string, and only a number a number. */
  private static Object merge(Object old, @Nullable Object offered) {
    if (old instanceof Map<?, ?> object && offered instanceof Map<?, ?> other) {
      Map<Object, Object> merged = new LinkedHashMap<>();
      object.forEach((key, value) -> merged.put(key, merge(value, other.get(key))));
      return merged;
    }
    if (old instanceof String && offered instanceof String text && TOKEN.matcher(text).matches()) {
      return text;
    }
    return old instanceof Number && offered instanceof Number ? offered : old;
  }
}
