package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One parameter in the query of a request's target. */
record QueryParameter(String rawName, Optional<String> rawValue) {
  static List<QueryParameter> of(String target, String separators) {
    int mark = target.indexOf('?');
    return mark < 0 ? List.of() : parse(target.substring(mark + 1), separators);
  }

  static List<QueryParameter> parse(String text, String separators) {
    return Stream.of(text.split(separators, -1))
        .map(pair -> pair.split("=", 2))
        .map(pair ->
            new QueryParameter(pair[0], pair.length == 2 ? Optional.of(pair[1]) : Optional.empty()))
        .toList();
  }

  static String join(List<QueryParameter> parameters) {
    return parameters.stream()
        .map(one -> one.rawName + one.rawValue.map(value -> "=" + value).orElse(""))
        .collect(Collectors.joining("&"));
  }

  static QueryParameter encoding(String name, String value) {
    return new QueryParameter(
        URLEncoder.encode(name, UTF_8), Optional.of(URLEncoder.encode(value, UTF_8)));
  }

  String name() {
    return decode(rawName);
  }

  String value() {
    return decode(rawValue.orElse(""));
  }

  private static String decode(String raw) {
    return URLDecoder.decode(raw.replaceAll("%(?![0-9a-fA-F]{2})", "%25"), UTF_8);
  }
}
