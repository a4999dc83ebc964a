package dev.berm.policy.toolchain;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The settings that npm and pnpm share, and the sandbox's version of them. */
final class Npmrc {

  private static final Pattern CREDENTIAL =
      Pattern.compile("(//.+?)/?:(_authToken|_auth|_password|username)");
  private static final String PREFIX = "npm_config_";

  private final HostConfigReader user;
  private final Map<String, Ini.Value> values = new LinkedHashMap<>();

  /** Later files override earlier ones, and variables override all files. */
  Npmrc(HostConfigReader user, List<FilePath> files) {
    this.user = user;
    files.forEach(file ->
        Ini.npm(user.text(file), user.name(file))
            .forEach((key, value) ->
                values.put(expand(key), new Ini.Value(expand(value.text()), value.source()))));
    new TreeMap<>(user.host().variables())
        .forEach((name, value) -> {
          if (name.regionMatches(true, 0, PREFIX, 0, PREFIX.length()) && !value.isEmpty()) {
            String key = name.substring(PREFIX.length());
            values.put(
                key.startsWith("//")
                    ? key
                    : key.toLowerCase(Locale.ROOT).replaceAll("(?<!^)_", "-"),
                new Ini.Value(value, name));
          }
        });
  }

  static FilePath usersFile(HostConfigReader user) {
    return user.pathIn("npm_config_userconfig")
        .or(() -> user.pathIn("NPM_CONFIG_USERCONFIG"))
        .orElse(user.inHome(".npmrc"));
  }

  private String expand(String text) {
    if (!text.contains("${")) {
      return text;
    }
    return Pattern.compile("\\$\\{([^${}?]+)\\??}")
        .matcher(text)
        .replaceAll(
            match -> Matcher.quoteReplacement(user.host().variable(match.group(1)).orElse("")));
  }

  Optional<String> get(String key) {
    return Optional.ofNullable(values.get(key)).map(Ini.Value::text);
  }

  void offer(String key, String value, String source) {
    values.putIfAbsent(key, new Ini.Value(value, source));
  }

  /** Writes the registries, their tokens, and the boolean and numeric settings. */
  void provide(ToolchainSettingsBuilder into) {
    List<String> lines = new ArrayList<>();
    values.forEach((key, value) -> {
      Matcher credential = CREDENTIAL.matcher(key);
      if (value.text().isEmpty()) {
        return;
      }
      if (key.equals("registry") || key.endsWith(":registry")) {
        lines.add(key + "=" + into.allow(value.text(), value.source()));
      } else if (credential.matches()) {
        String url = urlOf(credential.group(1));
        into.allow(url, value.source());
        lines.add(key + "=" + withPlaceholders(credential.group(2), url, value, into));
      } else if (value.text().matches("true|false|\\d{1,5}")
          && key.matches("[a-z][a-z-]*")
          && !key.equals("otp")) {
        lines.add(key + "=" + value.text());
      }
    });
    into.file(".npmrc", lines);
  }

  /** A token's key has no scheme. It is https, unless that host's registry is listed as http. */
  private String urlOf(String place) {
    String plain = "http://" + OsText.split(place + "/-", '/').getFirst() + "/";
    boolean listed =
        values.entrySet().stream()
            .anyMatch(entry ->
                entry.getKey().endsWith("registry")
                    && (entry.getValue().text() + "/").startsWith(plain));
    return (listed ? "http:" : "https:") + place;
  }

  private static String withPlaceholders(
      String kind, String url, Ini.Value value, ToolchainSettingsBuilder into) {
    if (kind.equals("username") || kind.equals("_authToken")) {
      return kind.equals("username") ? value.text() : into.token(url, value.text(), value.source());
    }
    String plain;
    try {
      plain = new String(Base64.getDecoder().decode(value.text()), UTF_8);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          kind + " in " + value.source() + " is not Base64; correct or remove it", e);
    }
    if (kind.equals("_auth")) {
      RegistryCredentials credentials =
          into.withPlaceholders(url, RegistryCredentials.of(plain), value.source());
      plain = credentials.user() + ":" + credentials.password();
    } else {
      plain = into.token(url, plain, value.source());
    }
    return Base64.getEncoder().encodeToString(plain.getBytes(UTF_8));
  }
}
