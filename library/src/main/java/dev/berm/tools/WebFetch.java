package dev.berm.tools;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.OsText;
import dev.berm.core.rules.Endpoint;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code webfetch}. curl fetches inside the sandbox, and each redirect is checked first. */
final class WebFetch {
  private static final int MAX_REDIRECTS = 10;
  private static final Pattern STATUS = Pattern.compile("(?m)^HTTP/[\\d.]+ (\\d{3})");

  /** The URL is passed on standard input, which keeps its query out of the log. */
  private static final List<String> CURL =
      OsText.split(
          "curl -q --silent --show-error --globoff --compressed --proto =http,https"
              + " --dump-header /dev/stderr --config -",
          ' ');

  private WebFetch() {}

  static String fetch(ToolCall call) throws ToolException, InterruptedException {
    URI first = parse(call.arguments().text("url").strip());
    URI url = first;
    for (int step = 0; step <= MAX_REDIRECTS; step++) {
      Endpoint to = endpoint(url);
      String shown = url.getScheme() + "://" + to + url.getRawPath();
      call.logVerdict(
          "url", shown, (step == 0 ? "" : "a redirect to ") + to, call.preflight().hostDenial(to));
      call.progress().accept("fetching " + shown);
      byte[] config = ("url = \"" + url.toASCIIString() + "\"\n").getBytes(US_ASCII);
      ToolCall.Output output = call.run(CURL, config, ToolCall.MAX_REPLY);
      Optional<MatchResult> status =
          STATUS.matcher(output.errors()).results().reduce((_, last) -> last);
      if (status.isEmpty() || output.failed()) {
        String cause = output.errorText().replaceFirst("(?s)^HTTP/.*\r\n\r\n", "");
        throw new ToolException("cannot fetch " + shown + ": " + cause);
      }
      String head = output.errors().substring(status.get().start());
      int code = Integer.parseInt(status.get().group(1));
      Optional<String> location = header(head, "location");
      if (code / 100 != 3 || location.isEmpty()) {
        return page(code, url.equals(first) ? "" : "[redirected to " + url + "]\n", head, output);
      }
      url = follow(url, location.get());
    }
    throw new ToolException("there are more than " + MAX_REDIRECTS + " redirects; try another URL");
  }

  private static URI parse(String text) throws ToolException {
    try {
      return new URI(text.replace(" ", "%20").replace("|", "%7C"));
    } catch (URISyntaxException e) {
      throw new ToolException(
          "this is not a URL: %s at index %s; percent-encode such characters"
              .formatted(e.getReason(), e.getIndex()));
    }
  }

  private static URI follow(URI from, String location) throws ToolException {
    // URI.resolve follows RFC 2396, which drops the last path segment before a bare query.
    return from.resolve(parse(location.startsWith("?") ? from.getRawPath() + location : location));
  }

  private static Endpoint endpoint(URI url) throws ToolException {
    String scheme = String.valueOf(url.getScheme()).toLowerCase(Locale.ROOT);
    String authority = url.getRawAuthority();
    if (!List.of("http", "https").contains(scheme) || authority == null) {
      throw new ToolException("only URLs that start with http:// or https:// can be fetched");
    }
    try {
      return Endpoint.parse(authority.substring(authority.lastIndexOf('@') + 1))
          .orPort(scheme.equals("http") ? 80 : 443);
    } catch (IllegalArgumentException e) {
      throw new ToolException(String.valueOf(e.getMessage()));
    }
  }

  private static Optional<String> header(String head, String name) {
    Matcher found = Pattern.compile("(?im)^" + name + ":(.*)").matcher(head);
    return found.find() ? Optional.of(found.group(1).strip()) : Optional.empty();
  }

  private static String page(int code, String before, String head, ToolCall.Output output)
      throws ToolException {
    String type = header(head, "content-type").orElse("of no stated type");
    String text = new String(output.out(), charset(type));
    if (text.indexOf(0) >= 0) {
      throw new ToolException(
          "the body is binary (" + type + "); download it with run_bash and curl");
    }
    String cut =
        "\n[cut: the body goes on past %s bytes; download it with run_bash and curl]"
            .formatted(ToolCall.MAX_REPLY);
    String body = before + text + (output.cut() ? cut : "");
    if (code >= 400) {
      throw new ToolException(
          Stream.concat(Stream.of("HTTP status " + code, body), output.result().notes().stream())
              .collect(Collectors.joining("\n")));
    }
    return body;
  }

  private static Charset charset(String type) {
    Matcher named = Pattern.compile("(?i)charset=\"?(\\w[\\w-]*)").matcher(type);
    return named.find() ? Charset.forName(named.group(1), UTF_8) : UTF_8;
  }
}
