package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Digest;
import dev.berm.core.os.OsText;
import dev.berm.policy.RequestPath;
import dev.berm.policy.secret.AwsKeys;
import dev.berm.policy.secret.Credential;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.security.GeneralSecurityException;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Replaces a Signature Version 4 that a client made with placeholder keys. */
final class AwsSigner {
  static final String BODY_HASH = "x-amz-content-sha256";

  private static final String ALGORITHM = "AWS4-HMAC-SHA256";
  private static final String SESSION = "x-amz-security-token";
  private static final Pattern AUTHORIZATION =
      Pattern.compile(
          ALGORITHM
              + " Credential=([\\w-]+)/(\\d{8}/[\\w-]+/[\\w-]+/aws4_request), ?SignedHeaders=([\\w;.-]+), ?Signature=\\w+");

  /** What the client has chosen: the day, the region and the service, and the headers to sign. */
  record Scope(String path, List<String> headers) {}

  private AwsSigner() {}

  static Optional<Scope> scopeOf(String authorization, Credential credential) {
    Matcher match = AUTHORIZATION.matcher(authorization);
    return match.matches() && credential.isIn(match.group(1))
        ? Optional.of(new Scope(match.group(2), OsText.split(match.group(3), ';')))
        : Optional.empty();
  }

  static void sign(HttpRequest request, String bodyHash, Scope scope, AwsKeys keys) {
    HttpHeaders headers = request.headers().remove(SESSION);
    SortedSet<String> signed = new TreeSet<>(scope.headers);
    if (!keys.sessionToken().isEmpty()) {
      headers.set(SESSION, keys.sessionToken());
    }
    signed.addAll(List.of("host", SESSION));
    signed.removeIf(name -> !headers.contains(name) || name.equals("authorization"));
    String names = String.join(";", signed);
    List<String> steps = OsText.split(scope.path, '/');
    StringJoiner canonical = new StringJoiner("\n").add(request.method().name());
    canonical.add(path(request.uri(), steps.get(2))).add(query(request.uri()));
    signed.forEach(name -> canonical.add(name + ":" + values(headers, name)));
    canonical.add("").add(names).add(bodyHash);
    byte[] key = ("AWS4" + keys.secret()).getBytes(US_ASCII);
    for (String step : steps) {
      key = hmac(key, step);
    }
    String digest = Digest.of("SHA-256", canonical.toString().getBytes(ISO_8859_1));
    String text = String.join("\n", ALGORITHM, headers.get("x-amz-date", ""), scope.path, digest);
    String signature = HexFormat.of().formatHex(hmac(key, text));
    String credential = ALGORITHM + " Credential=" + keys.id() + "/" + scope.path;
    headers.set(
        HttpHeaderNames.AUTHORIZATION,
        credential + ", SignedHeaders=" + names + ", Signature=" + signature);
  }

  private static String values(HttpHeaders headers, String name) {
    return headers.getAll(name).stream()
        .map(value -> value.strip().replaceAll("[ \\t]+", " "))
        .collect(Collectors.joining(","));
  }

  /** S3 takes a key as it is. Other services normalise the path, and encode it a second time. */
  private static String path(String target, String service) {
    String raw = target.substring(0, (target + "?").indexOf('?'));
    if (service.startsWith("s3")) {
      return Stream.of(raw.split("/", -1))
          .map(segment -> encode(URLDecoder.decode(segment.replace("+", "%2B"), UTF_8)))
          .collect(Collectors.joining("/"));
    }
    List<String> segments = RequestPath.segments(raw).stream().map(AwsSigner::encode).toList();
    return "/" + String.join("/", segments) + (raw.endsWith("/") && !segments.isEmpty() ? "/" : "");
  }

  private static String query(String target) {
    return QueryParameter.of(target, "&").stream()
        .filter(parameter -> !parameter.rawName().isEmpty())
        .map(parameter -> List.of(encode(parameter.name()), encode(parameter.value())))
        .sorted(
            Comparator.<List<String>, String>comparing(List::getFirst).thenComparing(List::getLast))
        .map(pair -> String.join("=", pair))
        .collect(Collectors.joining("&"));
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8)
        .replace("+", "%20")
        .replace("*", "%2A")
        .replace("%7E", "~");
  }

  private static byte[] hmac(byte[] key, String text) {
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(key, "HmacSHA256"));
      return mac.doFinal(text.getBytes(UTF_8));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}
