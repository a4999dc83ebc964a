package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.gateway.ErrorResponse;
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
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** An OAuth token request. The gateway answers it, and asks the server itself if it must. */
final class TokenRequest implements RequestVerdict {
  private static final int LARGEST_BODY = 64 << 10;
  private static final String FRAMING_HEADERS =
      "(?i)x-http2-.*|content-.*|transfer-encoding|te|expect|upgrade|connection";

  private final HttpRequest request;
  private final List<OAuthLogin> logins;
  private final RequestFilter filter;

  /** If this is a request for a key, it needs the login's access token. */
  private final Optional<RequestVerdict> injection;

  private final String path;

  TokenRequest(
      HttpRequest request,
      String path,
      List<OAuthLogin> logins,
      Optional<RequestVerdict> injection,
      RequestFilter filter) {
    this.request = request;
    this.path = path;
    this.logins = logins;
    this.injection = injection;
    this.filter = filter;
  }

  @Override
  public int bodyLimit() {
    return LARGEST_BODY;
  }

  @Override
  public CompletableFuture<Optional<ErrorResponse>> prepare(ByteBuf body) {
    byte[] bytes = ByteBufUtil.getBytes(body);
    return filter.sender.offEventLoop(() -> {
      try {
        OAuthLogin.Reply reply = answer(decode(bytes));
        return Optional.of(new ErrorResponse(reply.status(), filter.scrub(reply.body())));
      } catch (OAuthLogin.Refused e) {
        return Optional.of(
            filter.refusal(403, request.method().name(), path, String.valueOf(e.getMessage())));
      } catch (IOException | BermException e) {
        return Optional.of(filter.failed("the login failed: " + e.getMessage()));
      }
    });
  }

  private OAuthLogin.Reply answer(Map<String, Object> fields)
      throws IOException, OAuthLogin.Refused {
    OAuthLogin first = logins.getFirst();
    if (injection.isPresent()) {
      return first.makeKey(
          fields,
          asked -> {
            var _ = injection.get().prepare(Unpooled.EMPTY_BUFFER).join();
            return post(path, asked);
          });
    }
    for (OAuthLogin login : logins) {
      if (login.isRefreshedBy(fields)) {
        filter.record(request, path, List.of(login.refreshTokenName()));
        return login.refresh(fields, asked -> post(login.tokenPath(), asked));
      }
    }
    return first.logIn(
        fields,
        asked -> {
          filter.record(request, path, List.of());
          return post(first.tokenPath(), asked);
        },
        () -> logins.stream().anyMatch(filter.store::hasAccountFor));
  }

  private boolean isForm() {
    return request.headers().get(HttpHeaderNames.CONTENT_TYPE, "").contains("urlencoded");
  }

  /** A malformed body gives no fields, and so no grant_type that would be allowed. */
  private Map<String, Object> decode(byte[] body) {
    if (!isForm()) {
      return Json.readOrEmpty(body);
    }
    Map<String, Object> fields = new LinkedHashMap<>();
    QueryParameter.parse(new String(body, UTF_8), "&")
        .forEach(field -> fields.put(field.name(), field.value()));
    return fields;
  }

  private OAuthLogin.Reply post(String target, Map<String, Object> fields) throws IOException {
    String body =
        isForm()
            ? QueryParameter.join(
                fields.entrySet().stream()
                    .map(field ->
                        QueryParameter.encoding(field.getKey(), field.getValue().toString()))
                    .toList())
            : Json.write(fields);
    ByteBuf content = Unpooled.wrappedBuffer(body.getBytes(UTF_8));
    FullHttpRequest own =
        new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.POST, target, content);
    for (Map.Entry<String, String> header : request.headers()) {
      if (!header.getKey().matches(FRAMING_HEADERS)) {
        own.headers().add(header.getKey(), header.getValue());
      }
    }
    String type = isForm() ? "application/x-www-form-urlencoded" : "application/json";
    own.headers()
        .set(HttpHeaderNames.CONTENT_TYPE, type)
        .set(HttpHeaderNames.ACCEPT, HttpHeaderValues.APPLICATION_JSON)
        .setInt(HttpHeaderNames.CONTENT_LENGTH, content.readableBytes());
    return filter.sender.send(own);
  }
}
