package dev.berm.policy.toolchain;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.rules.Endpoint;
import java.net.URL;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A registry's URL, in its parts.
 *
 * @param scheme with its "://", and with any prefix such as cargo's "sparse+"
 * @param rest what follows the login
 */
public record RegistryUrl(
    String scheme, Optional<RegistryCredentials> login, Endpoint endpoint, String rest) {
  private static final Pattern URL =
      Pattern.compile("(?is)((?:[a-z]+\\+)?https?://)(?:([^/]*)@)?(([^/?#]*).*)");

  /** Nothing, unless it is a URL of the web. No error repeats it, since it may hold a password. */
  public static Optional<RegistryUrl> of(String url, String source) {
    Matcher match = URL.matcher(url.strip());
    if (!match.matches()) {
      return Optional.empty();
    }
    try {
      String scheme = match.group(1).toLowerCase(Locale.ROOT);
      Optional<RegistryCredentials> login =
          Optional.ofNullable(match.group(2))
              .map(RegistryCredentials::of)
              .map(raw -> new RegistryCredentials(decode(raw.user()), decode(raw.password())));
      Endpoint at = Endpoint.written(match.group(4)).orPort(scheme.endsWith("s://") ? 443 : 80);
      return Optional.of(new RegistryUrl(scheme, login, at, match.group(3)));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "a registry in " + source + " has no valid host or login; correct its URL", e);
    }
  }

  static String withoutLogin(String text) {
    return text.replaceAll("://[^/\\s]*@", "://");
  }

  private static String decode(String text) {
    return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  boolean encrypted() {
    return scheme.endsWith("s://");
  }

  /** As network.allow has it. */
  String pattern() {
    return endpoint.isWeb() && !endpoint.host().isLocal()
        ? endpoint.host().toString()
        : endpoint.toString();
  }

  public String with(RegistryCredentials other) {
    String password = other.password().isEmpty() ? "" : ":" + encode(other.password());
    return scheme + encode(other.user()) + password + "@" + rest;
  }
}
