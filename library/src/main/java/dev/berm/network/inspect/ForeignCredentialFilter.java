package dev.berm.network.inspect;

import dev.berm.core.os.DataFile;
import dev.berm.policy.secret.Credential;
import dev.berm.policy.secret.Placeholder;
import dev.berm.policy.secret.Secret;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps other people's credentials from a host where the user has an account. With one, a sandbox
 * could leave data at an allowed host for its owner to collect.
 */
record ForeignCredentialFilter(List<Credential> own) {
  private static final Set<String> HEADERS = known("header");
  private static final Set<String> QUERY = known("query");
  private static final Set<String> COOKIES = known("cookie");

  /** A dummy such as "Bearer none", or a placeholder that will not be replaced. */
  private static final Pattern NO_CREDENTIAL =
      Pattern.compile(
          "(?:[A-Za-z-]{1,16} +)?(?:\\S{0,7}|undefined|[\\w.-]{0,40}"
              + Secret.PLACEHOLDER_START
              + "[0-9a-f-]{32,41})");

  /** Names the field that has a foreign credential, if one does. Foreign cookies are dropped. */
  Optional<String> findIn(HttpRequest request) {
    dropCookies(request.headers());
    for (Map.Entry<String, String> header : request.headers()) {
      String name = normal(header.getKey());
      List<Credential> swapped =
          own.stream()
              .filter(one ->
                  one.secret().headers().stream().anyMatch(header.getKey()::equalsIgnoreCase))
              .toList();
      boolean foreign =
          name.equals("sec-websocket-protocol")
              ? Placeholder.looksRandom(header.getValue()) // as browsers send a key
              : !name.equals("cookie")
                  && (isKnownHeader(name) || isOwnHeader(name))
                  && isForeign(name, header.getValue(), swapped);
      if (foreign) {
        return Optional.of("the header " + header.getKey());
      }
    }
    for (QueryParameter parameter : QueryParameter.of(request.uri(), "[&;]")) {
      String name = normal(parameter.name());
      boolean isOwn =
          own.stream()
              .anyMatch(one ->
                  one.secret()
                      .query()
                      .map(ForeignCredentialFilter::normal)
                      .equals(Optional.of(name)));
      // "key" names much else too.
      boolean credentialLike =
          !name.equals("key") || isOwn || Placeholder.looksRandom(parameter.value());
      if ((isOwn || QUERY.contains(name))
          && credentialLike
          && !NO_CREDENTIAL.matcher(parameter.value()).matches()) {
        return Optional.of("the query parameter " + name);
      }
    }
    return Optional.empty();
  }

  /** The parts of a request that can say whose account it is for. */
  private static Set<String> known(String kind) {
    return DataFile.rows(ForeignCredentialFilter.class, "carriers.txt").stream()
        .filter(row -> row.word(0).equals(kind))
        .flatMap(row -> row.from(1).stream())
        .collect(Collectors.toSet());
  }

  /** The form in which servers may take two names for the same. */
  private static String normal(String name) {
    return name.toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private static boolean isKnownHeader(String name) {
    return name.endsWith("api-key") || name.endsWith("apikey") || HEADERS.contains(name);
  }

  private boolean isOwnHeader(String name) {
    return own.stream()
        .flatMap(one -> one.secret().headers().stream())
        .map(ForeignCredentialFilter::normal)
        .anyMatch(name::equals);
  }

  private boolean isForeign(String name, String value, List<Credential> swapped) {
    if (name.equals("x-amz-security-token")
        && own.stream().anyMatch(one -> one.secret().isAws() && one.isIn(value))) {
      return false;
    }
    Optional<String> pair = BasicAuth.decode(value);
    String text = pair.orElse(value);
    for (Credential credential : swapped) {
      if (credential.isIn(text)) {
        // An AWS signature is replaced whole. In any other header, a server may read either the
        // placeholder or the text beside it.
        return credential.secret().isAws()
            ? AwsSigner.scopeOf(value, credential).isEmpty()
            : Placeholder.looksRandom(credential.substitute(text, " "))
                || (pair.isEmpty() && hasSecondWord(credential.substitute(text, "")));
      }
    }
    return pair.isPresent() ? !text.equals(":") : !NO_CREDENTIAL.matcher(value).matches();
  }

  private static boolean hasSecondWord(String rest) {
    return rest.matches("\\S+\\s+[^\\s=\"]{8,}([\\s,].*)?");
  }

  private void dropCookies(HttpHeaders headers) {
    String kept =
        headers.getAll(HttpHeaderNames.COOKIE).stream()
            .flatMap(line -> Stream.of(line.split(";", -1)))
            .map(String::strip)
            .filter(cookie -> isHarmlessCookie(cookie) || isOwnCookie(cookie))
            .collect(Collectors.joining("; "));
    headers.remove(HttpHeaderNames.COOKIE);
    if (!kept.isEmpty()) {
      headers.set(HttpHeaderNames.COOKIE, kept);
    }
  }

  private static boolean isHarmlessCookie(String cookie) {
    return COOKIES.stream().anyMatch(cookie::startsWith)
        && !cookie.contains(",")
        && !cookie.contains(" ");
  }

  private boolean isOwnCookie(String cookie) {
    return own.stream()
        .anyMatch(one -> one.isIn(cookie) && !Placeholder.looksRandom(one.substitute(cookie, " ")));
  }
}
