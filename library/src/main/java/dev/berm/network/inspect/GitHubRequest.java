package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.github.ApiRefusal;
import dev.berm.network.github.ApiScope;
import dev.berm.network.github.GraphQlFilter;
import dev.berm.network.github.NodeClaim;
import dev.berm.network.github.RestFilter;
import dev.berm.policy.PushRules;
import dev.berm.policy.secret.Credential;
import dev.berm.policy.secret.GitHubGrant;
import dev.berm.policy.secret.OAuthLogin;
import dev.berm.state.Json;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * A request to GitHub's API under the github profile. It gets the token only once it has passed.
 */
final class GitHubRequest implements RequestVerdict {
  /** GitHub takes a text of 65,536 characters, each of which JSON may write in 12 bytes. */
  private static final int LARGEST_BODY = 1 << 20;

  private final HttpRequest request;
  private final String path;
  private final Credential token;
  private final GitHubGrant grant;
  private final ApiScope scope;
  private final RequestFilter filter;
  private final Function<RuleDecision, RequestVerdict> withSecrets;
  private final boolean tooLarge;
  private volatile Optional<RequestVerdict> passed = Optional.empty();

  GitHubRequest(
      HttpRequest request,
      String path,
      Credential token,
      Optional<PushRules> push,
      RequestFilter filter,
      Function<RuleDecision, RequestVerdict> withSecrets) {
    this.request = request;
    this.path = path;
    this.token = token;
    this.grant = GitHubGrant.of(token.secret()).orElseThrow();
    this.scope =
        new ApiScope(
            grant.repositories(),
            branch -> push.isPresent() && push.get().mayPush(branch).allowed());
    this.filter = filter;
    this.withSecrets = withSecrets;
    this.tooLarge = HttpUtil.getContentLength(request, 0L) > LARGEST_BODY;
  }

  /** Rails would read a query string's parameters beside the body's, so the whole target counts. */
  private boolean isGraphQl() {
    return request.method().equals(HttpMethod.POST) && request.uri().equals(grant.graphQlPath());
  }

  @Override
  public int bodyLimit() {
    return isGraphQl() && !tooLarge ? LARGEST_BODY : 0;
  }

  @Override
  public CompletableFuture<Optional<ErrorResponse>> prepare(ByteBuf body) {
    return filter.sender.offEventLoop(() -> {
      try {
        String what = isGraphQl() ? checkGraphQl(body) : checkRest();
        RuleSource profile = token.secret().table().rule();
        RuleSource rule = new RuleSource(what, profile.layer(), profile.source());
        RequestVerdict verdict = withSecrets.apply(RuleDecision.allow(rule));
        passed = Optional.of(verdict);
        return verdict.prepare(body).join().map(GitHubRequest::forGh);
      } catch (ApiRefusal e) {
        String reason = String.valueOf(e.getMessage());
        return Optional.of(
            forGh(filter.refusal(e.status(), request.method().name(), path, reason)));
      } catch (IOException e) {
        return Optional.of(
            forGh(filter.failed("Berm could not ask whose object this is: " + e.getMessage())));
      }
    });
  }

  /** Of an error's body, gh prints only a JSON message. */
  private static ErrorResponse forGh(ErrorResponse plain) {
    return new ErrorResponse(
        plain.status(), Json.write(Json.object("message", plain.text().strip())));
  }

  private String checkRest() throws ApiRefusal, IOException {
    String root = grant.restRoot();
    if (!path.startsWith(root + "/")) {
      throw ApiRefusal.forbidden("the github profile reaches only the API of this server");
    }
    RestFilter.check(
        scope,
        request.method().name(),
        path.substring(root.length()),
        repository -> String.valueOf(ask(HttpMethod.GET, root + repository, "").get("full_name")));
    return "a read of the repository";
  }

  /** Replaces the body with the request that has been checked. */
  private String checkGraphQl(ByteBuf body) throws ApiRefusal, IOException {
    if (tooLarge) {
      throw ApiRefusal.tooLarge(Quantity.formatSize(LARGEST_BODY));
    }
    GraphQlFilter.Checked checked = GraphQlFilter.check(scope, ByteBufUtil.getBytes(body));
    if (!checked.claims().isEmpty()) {
      String lookup = NodeClaim.lookup(checked.claims());
      NodeClaim.prove(scope, checked.claims(), ask(HttpMethod.POST, grant.graphQlPath(), lookup));
    }
    body.clear().writeCharSequence(checked.body(), UTF_8);
    request
        .headers()
        .remove(HttpHeaderNames.TRANSFER_ENCODING)
        .remove(HttpHeaderNames.CONTENT_ENCODING)
        .set(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON)
        .setInt(HttpHeaderNames.CONTENT_LENGTH, body.readableBytes());
    return checked.summary();
  }

  /** A request of the gateway's own, whose reply the sandbox never sees. */
  private Map<String, Object> ask(HttpMethod method, String target, String body)
      throws IOException {
    ByteBuf content = Unpooled.copiedBuffer(body, UTF_8);
    FullHttpRequest own = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, method, target, content);
    own.headers()
        .set(HttpHeaderNames.HOST, filter.sender.to().host().toString())
        .set(HttpHeaderNames.AUTHORIZATION, "token " + token.value().orElseThrow())
        .set(HttpHeaderNames.USER_AGENT, "berm")
        .set(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON)
        .setInt(HttpHeaderNames.CONTENT_LENGTH, content.readableBytes());
    OAuthLogin.Reply reply = filter.sender.send(own);
    if (reply.status() != 200 && reply.status() != 404) {
      throw new IOException("the server answered with status " + reply.status());
    }
    return Json.readOrEmpty(reply.body().getBytes(UTF_8));
  }

  @Override
  public void answered(int status) {
    passed.ifPresent(verdict -> verdict.answered(status));
  }
}
