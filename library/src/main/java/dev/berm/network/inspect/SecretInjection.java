package dev.berm.network.inspect;

import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.os.Digest;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.network.NetworkAudit;
import dev.berm.policy.secret.AwsKeys;
import dev.berm.policy.secret.Credential;
import dev.berm.policy.secret.Secret;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Replaces an allowed request's placeholders with the real values. */
final class SecretInjection implements RequestVerdict {
  /** Bedrock's largest request has 25 MB. */
  private static final int LARGEST_SIGNED_BODY = 32 << 20;

  private final HttpRequest request;
  private final Endpoint to;
  private final NetworkAudit audit;
  private final Consumer<List<String>> record;
  private final List<Credential> wanted = new ArrayList<>();
  private final Map<Credential, String> sent = new LinkedHashMap<>();
  private Optional<RuleDecision> withheld = Optional.empty();

  /** The request is recorded with the names of the secrets that went in. */
  SecretInjection(
      HttpRequest request,
      Endpoint to,
      boolean encrypted,
      List<Credential> credentials,
      NetworkAudit audit,
      Consumer<List<String>> record) {
    this.request = request;
    this.to = to;
    this.audit = audit;
    this.record = record;
    for (Credential credential : credentials.reversed()) { // the strongest layer's first
      if (isUsed(credential, request)) {
        RuleDecision decision = credential.secret().maySend(to, encrypted);
        if (decision.allowed()) {
          wanted.add(credential);
        } else if (withheld.isEmpty()) {
          withheld = Optional.of(decision);
        }
      }
    }
  }

  static boolean isUsed(Credential credential, HttpRequest request) {
    if (credential.secret().isAws()) {
      return awsScope(credential, request).isPresent();
    }
    for (String name : credential.secret().headers()) {
      for (String value : request.headers().getAll(name)) {
        if (credential.isIn(BasicAuth.decode(value).orElse(value))) {
          return true;
        }
      }
    }
    return credential.secret().query().isPresent()
        && QueryParameter.of(request.uri(), "&").stream()
            .anyMatch(parameter -> hasPlaceholder(parameter, credential));
  }

  private static boolean hasPlaceholder(QueryParameter parameter, Credential credential) {
    return credential.secret().query().equals(Optional.of(parameter.name()))
        && credential.isIn(parameter.value());
  }

  private static Optional<AwsSigner.Scope> awsScope(Credential credential, HttpRequest request) {
    return AwsSigner.scopeOf(request.headers().get(HttpHeaderNames.AUTHORIZATION, ""), credential);
  }

  private boolean signs() {
    return wanted.stream().anyMatch(credential -> credential.secret().isAws());
  }

  @Override
  public int bodyLimit() {
    return signs() && !request.headers().contains(AwsSigner.BODY_HASH) ? LARGEST_SIGNED_BODY : 0;
  }

  @Override
  public CompletableFuture<Optional<ErrorResponse>> prepare(ByteBuf body) {
    if (signs() && request.headers().get(AwsSigner.BODY_HASH, "").startsWith("STREAMING-AWS4")) {
      String reason =
          "Berm cannot sign an upload chunk by chunk; turn off the client's chunked encoding or payload signing";
      return CompletableFuture.completedFuture(Optional.of(ErrorResponse.failure(to, reason)));
    }
    String bodyHash =
        bodyLimit() > 0
            ? Digest.of("SHA-256", ByteBufUtil.getBytes(body))
            : request.headers().get(AwsSigner.BODY_HASH, "");
    CompletableFuture<?>[] renewals =
        wanted.stream().flatMap(one -> renewal(one).stream()).toArray(CompletableFuture<?>[]::new);
    return CompletableFuture.allOf(renewals)
        .thenApply(_ -> {
          wanted.forEach(credential ->
              credential.value().ifPresent(value -> substitute(credential, value, bodyHash)));
          record.accept(
              sent.keySet().stream().map(credential -> credential.secret().variable()).toList());
          if (sent.isEmpty()) {
            withheld.ifPresent(decision -> audit.withheld(to, decision));
          }
          return Optional.empty();
        });
  }

  private Optional<CompletableFuture<Void>> renewal(Credential credential) {
    String problem =
        "cannot renew " + credential.secret().variable() + ", so its old value was sent: ";
    Consumer<Optional<String>> log =
        failure -> failure.ifPresent(reason -> audit.failure(to, problem + reason));
    return credential.source().renewal().map(running -> running.thenAccept(log));
  }

  private void substitute(Credential credential, String value, String bodyHash) {
    if (!isUsed(credential, request)) {
      return; // another entry for the same variable has been substituted
    }
    sent.put(credential, value);
    Secret secret = credential.secret();
    if (secret.isAws()) {
      AwsSigner.sign(
          request, bodyHash, awsScope(credential, request).orElseThrow(), AwsKeys.unpack(value));
      return;
    }
    for (String name : secret.headers()) {
      List<String> headers = request.headers().getAll(name);
      request
          .headers()
          .set(name, headers.stream().map(old -> inHeader(old, credential, value)).toList());
    }
    int mark = request.uri().indexOf('?');
    if (secret.query().isPresent() && mark >= 0) {
      List<QueryParameter> query =
          QueryParameter.of(request.uri(), "&").stream()
              .map(old ->
                  hasPlaceholder(old, credential)
                      ? QueryParameter.encoding(
                          old.name(), credential.substitute(old.value(), value))
                      : old)
              .toList();
      request.setUri(request.uri().substring(0, mark + 1) + QueryParameter.join(query));
    }
  }

  private static String inHeader(String header, Credential credential, String value) {
    return BasicAuth.decode(header)
        .filter(credential::isIn)
        .map(pair -> BasicAuth.encode(credential.substitute(pair, value)))
        .orElseGet(() -> credential.substitute(header, value));
  }

  /** AWS answers 403 to keys that have expired. */
  @Override
  public void answered(int status) {
    sent.forEach((credential, value) -> {
      if (status == 401 || (status == 403 && credential.secret().isAws())) {
        credential.source().rejected(value);
      }
    });
  }
}
