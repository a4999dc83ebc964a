package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.gateway.DomainFrontingCheck;
import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.NetworkAudit;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.PushRules;
import dev.berm.policy.RequestPath;
import dev.berm.policy.RequestRules;
import dev.berm.policy.secret.Credential;
import dev.berm.policy.secret.GitHubGrant;
import dev.berm.policy.secret.OAuthLogin;
import dev.berm.policy.secret.Scrubber;
import dev.berm.policy.secret.SecretStore;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.security.InvalidAlgorithmParameterException;
import java.security.cert.CertificateException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Applies the request rules to each request of one connection, and adds its secrets. */
final class RequestFilter {
  /** Frameworks act on these in place of the request's own method or path. */
  private static final List<String> OVERRIDES =
      List.of(
          "x-http-method-override",
          "x-http-method",
          "x-method-override",
          "x-original-url",
          "x-rewrite-url");

  private final Endpoint to;
  private final boolean encrypted;
  private final RequestRules rules;
  private final Optional<PushRules> push;
  private final Optional<Credential> gitHubToken;
  private final boolean governed;
  private final List<Credential> secrets;
  private final List<OAuthLogin> logins;
  private final NetworkAudit audit;
  final SecretStore store;
  final GatewayHttpClient sender;
  private Optional<ErrorResponse> failure = Optional.empty();
  private Map<String, String> replacements = Map.of();
  private Scrubber scrubber = new Scrubber(replacements);

  RequestFilter(
      boolean encrypted,
      EffectivePolicy policy,
      SecretStore store,
      NetworkAudit audit,
      GatewayHttpClient sender) {
    this.to = sender.to();
    this.encrypted = encrypted;
    this.rules = policy.requests();
    this.push = policy.push();
    this.store = store;
    this.secrets = store.credentialsFor(to);
    this.gitHubToken =
        secrets.stream().filter(one -> GitHubGrant.of(one.secret()).isPresent()).findFirst();
    this.governed = rules.governs(to) || gitHubToken.isPresent();
    this.logins = store.loginsAt(to);
    this.audit = audit;
    this.sender = sender;
  }

  boolean hasSecrets() {
    return !secrets.isEmpty();
  }

  /** For one reply, since a secret may have a new value by the next. */
  synchronized Scrubber newScrubber() {
    Map<String, String> now = SecretStore.replacementsOf(secrets);
    if (!now.equals(replacements)) {
      replacements = now;
      scrubber = new Scrubber(now);
    }
    return scrubber.forNewStream();
  }

  String scrub(String text) {
    return new String(newScrubber().feed(text.getBytes(UTF_8), true, false), UTF_8);
  }

  /** From now on, every request that the rules allow is answered with this failure. */
  void serverFailed(Throwable cause) {
    List<Throwable> causes = Stream.iterate(cause, Objects::nonNull, Throwable::getCause).toList();
    if (causes.getLast() instanceof InvalidAlgorithmParameterException) { // no trust anchors
      failure = Optional.of(failed(HostTrust.NO_ROOTS));
      return;
    }
    Optional<Throwable> certificate =
        causes.stream().filter(CertificateException.class::isInstance).findFirst();
    String detail =
        Objects.toString(certificate.orElse(causes.getLast()).getMessage(), "the server hung up")
            .replaceFirst(".*Exception: ", "");
    String reason =
        certificate.isPresent()
            ? "its certificate is not trusted (%s); if it has a private authority, name that in SSL_CERT_FILE"
            : "TLS failed: %s";
    failure = Optional.of(failed(reason.formatted(detail)));
  }

  boolean hasServerFailed() {
    return failure.isPresent();
  }

  ErrorResponse failed(String reason) {
    String clean = scrub(reason);
    audit.failure(to, clean);
    return ErrorResponse.failure(to, clean);
  }

  /** An allowed request is modified in place. */
  RequestVerdict check(HttpRequest request) {
    String method = request.method().name();
    Throwable unreadable = request.decoderResult().cause();
    if (unreadable instanceof TooLongFrameException) {
      String limit = Quantity.formatSize(DomainFrontingCheck.MAX_HEAD);
      return refuse(431, method, "", "a request's headers may take at most " + limit);
    }
    if (unreadable != null || isAmbiguous(request)) {
      return refuse(400, method, "", "the request is malformed, or its framing is ambiguous");
    }
    RequestPath path;
    try {
      path = normalise(request);
    } catch (IllegalArgumentException fault) {
      return refuse(403, method, "", String.valueOf(fault.getMessage()));
    }
    RuleDecision decision = rules.mayRequest(to, method, path);
    // A request rule admits only what does not use the github profile's token.
    Optional<Credential> gitHub =
        gitHubToken.filter(token ->
            !rules.governs(to) || !decision.allowed() || SecretInjection.isUsed(token, request));
    if (gitHub.isEmpty() && !decision.allowed()) {
      audit.request(to, method, path.text(), List.of(), decision);
      return RequestVerdict.answering(
          ErrorResponse.refusal(403, method + " " + to + path, decision));
    }
    if (failure.isPresent()) {
      return RequestVerdict.answering(failure.get());
    }
    preventOpaqueTraffic(request.headers());
    return gitHub.isPresent()
        ? new GitHubRequest(
            request,
            path.text(),
            gitHub.get(),
            push,
            this,
            passed -> withSecrets(request, path, passed))
        : withSecrets(request, path, decision);
  }

  private RequestVerdict withSecrets(HttpRequest request, RequestPath path, RuleDecision decision) {
    String method = request.method().name();
    if (hasSecrets()
        && secrets.stream().noneMatch(one -> one.secret().admitsOthers())
        && store.hasAccountAt(to)) {
      Optional<String> other = new ForeignCredentialFilter(secrets).findIn(request);
      if (other.isPresent()) {
        String problem =
            " has a credential that is none of your secrets for this host; make it one, or add other_credentials = true to a [[secrets]] entry for the host";
        return refuse(403, method, path.text(), other.get() + problem);
      }
    }
    Consumer<List<String>> record = used -> audit.request(to, method, path.text(), used, decision);
    RequestVerdict injection = new SecretInjection(request, to, encrypted, secrets, audit, record);
    List<OAuthLogin> forKey =
        logins.stream().filter(login -> login.isKeyRequest(path.loosely())).toList();
    List<OAuthLogin> asked =
        forKey.isEmpty()
            ? logins.stream().filter(login -> login.isTokenRequest(to, path.loosely())).toList()
            : forKey;
    if (asked.isEmpty()) {
      return injection;
    }
    Optional<RequestVerdict> withToken = Optional.of(injection).filter(_ -> !forKey.isEmpty());
    return encrypted
        ? new TokenRequest(request, path.text(), asked, withToken, this)
        : refuse(403, method, path.text(), "tokens travel by HTTPS only");
  }

  void record(HttpRequest request, String path, List<String> used) {
    RuleDecision decision = RuleDecision.allow(RuleSource.builtIn("Berm keeps the agent's login"));
    audit.request(to, request.method().name(), path, used, decision);
  }

  private RequestVerdict refuse(int status, String method, String path, String reason) {
    return RequestVerdict.answering(refusal(status, method, path, reason));
  }

  ErrorResponse refusal(int status, String method, String path, String reason) {
    RuleDecision decision = RuleDecision.deny(RuleSource.mandatory(reason));
    audit.request(to, method, path, List.of(), decision);
    return ErrorResponse.refusal(status, "a request to " + to, decision);
  }

  /** Whether a server, or a proxy before it, could see this request end somewhere else. */
  private static boolean isAmbiguous(HttpRequest request) {
    HttpHeaders headers = request.headers();
    List<String> codings = headers.getAll(HttpHeaderNames.TRANSFER_ENCODING);
    boolean current = request.protocolVersion().equals(HttpVersion.HTTP_1_1);
    boolean chunked =
        current
            && codings.size() == 1
            && codings.getFirst().equalsIgnoreCase("chunked")
            && !headers.contains(HttpHeaderNames.CONTENT_LENGTH);
    return (!codings.isEmpty() && !chunked)
        || (!current && !request.protocolVersion().equals(HttpVersion.HTTP_1_0))
        || Stream.of("content-length", "transfer-encoding", "host")
            .anyMatch(name -> headers.containsValue(HttpHeaderNames.CONNECTION, name, true))
        || headers.contains(HttpHeaderNames.SEC_WEBSOCKET_KEY1); // an old draft: unframed body
  }

  private RequestPath normalise(HttpRequest request) {
    HttpHeaders headers = request.headers();
    if (request.method().name().equalsIgnoreCase("CONNECT")) {
      throw new IllegalArgumentException("CONNECT would open a tunnel that no rule can see into");
    }
    for (String name : OVERRIDES) {
      if (governed && (headers.contains(name) || headers.contains(name.replace('-', '_')))) {
        throw new IllegalArgumentException(
            "the header " + name + " would change what the request means");
      }
    }
    List<String> hosts = headers.getAll(HttpHeaderNames.HOST);
    hosts.forEach(host -> DomainFrontingCheck.require(to, "Host header", host));
    headers.set(HttpHeaderNames.HOST, hosts.isEmpty() ? to.toString() : hosts.getFirst());
    String target = DomainFrontingCheck.withoutHost(to, request.uri());
    int query = (target + "?").indexOf('?');
    RequestPath path = RequestPath.parse(target.substring(0, query));
    // With no rule to match, the path stays as it is: to S3, "a//b" and "a/b" are two files.
    StringBuilder uri = new StringBuilder(governed ? path.text() : "");
    for (char c : target.substring(governed ? query : 0).toCharArray()) {
      uri.append(c > ' ' && c < 0x7f ? c : "%" + HexFormat.of().toHexDigits((byte) c));
    }
    request.setUri(uri.toString());
    return path;
  }

  /** Removes what would make the rest of the connection unreadable to the gateway. */
  private void preventOpaqueTraffic(HttpHeaders headers) {
    if (!HttpRelay.isWebSocket(headers)) {
      // An upgrade to h2c would carry unchecked requests.
      headers.remove(HttpHeaderNames.UPGRADE).remove("http2-settings");
    }
    if (!secrets.isEmpty()) {
      headers
          .set(HttpHeaderNames.ACCEPT_ENCODING, HttpHeaderValues.IDENTITY)
          .remove(HttpHeaderNames.SEC_WEBSOCKET_EXTENSIONS);
    }
  }
}
