package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * An OAuth server before an API. A refresh token works once, as Anthropic's and OpenAI's do, and
 * the API takes only the access tokens that were given out and not revoked.
 */
public final class TokenServer implements HttpHandler {
  /** In every token, and in nothing else. */
  public static final String MARK = "real9Token";

  static final String ID_TOKEN =
      jwt(
          Map.of(
              "https://api.openai.com/auth",
              Map.of("chatgpt_account_id", "mine", "chatgpt_user_id", "me")),
          "id-" + MARK);

  public static final List<String> HOSTS =
      List.of(
          "allowed.test",
          "other.test",
          "api.anthropic.com",
          "platform.claude.com",
          "auth.openai.com",
          "chatgpt.com",
          "api.openai.com",
          "oauth2.googleapis.com",
          "www.googleapis.com",
          "cloudcode-pa.googleapis.com");

  /** The body of each request for tokens. */
  public final List<String> grants = new CopyOnWriteArrayList<>();

  public final Set<String> valid = ConcurrentHashMap.newKeySet();

  /** Runs when a grant has been accepted, before the reply. */
  public volatile Callable<?> beforeReply = () -> null;

  private final HttpHandler api;
  private int issued;

  TokenServer(HttpHandler api) {
    this.api = api;
  }

  public static String refreshToken(int number) {
    return "refresh-" + MARK + "-" + number;
  }

  static String jwt(Map<String, Object> claims, String signature) {
    return "e30."
        + Base64.getUrlEncoder().withoutPadding().encodeToString(Json.write(claims).getBytes(UTF_8))
        + "."
        + signature;
  }

  /** The first refresh token works again. */
  public synchronized void restart() {
    issued = 0;
  }

  public synchronized String latestRefreshToken() {
    return refreshToken(issued);
  }

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    String bearer =
        String.valueOf(exchange.getRequestHeaders().getFirst("Authorization"))
            .replace("Bearer ", "");
    if (path.endsWith("/token") && !path.contains("deviceauth")) {
      grant(exchange);
    } else if (path.contains("deviceauth")) {
      reply(
          exchange,
          200,
          Map.of(
              "device_auth_id",
              "d",
              "user_code",
              "u",
              "interval",
              "1",
              "authorization_code",
              "c",
              "code_challenge",
              "x",
              "code_verifier",
              "y"));
    } else if (!valid.contains(bearer)
        && !valid.contains(String.valueOf(exchange.getRequestHeaders().getFirst("X-Api-Key")))) {
      reply(
          exchange, 401, Map.of("error", Map.of("type", "authentication_error", "message", "no")));
    } else if (path.endsWith("create_api_key")) {
      valid.add("sk-ant-api03-key-" + MARK);
      reply(exchange, 200, Map.of("raw_key", "sk-ant-api03-key-" + MARK));
    } else {
      api.handle(exchange);
    }
  }

  private void grant(HttpExchange exchange) throws IOException {
    String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
    grants.add(body);
    boolean google = exchange.getRequestHeaders().getFirst("Host").contains("google");
    Map<String, Object> tokens =
        Json.object(
            "token_type",
            "Bearer",
            "expires_in",
            3600,
            "refresh_token_expires_in",
            86_400,
            "scope",
            "user:inference user:profile");
    synchronized (this) {
      if (!body.contains(latestRefreshToken()) && !body.contains("authorization_code")) {
        reply(exchange, 400, Map.of("error", "invalid_grant"));
        return;
      }
      String access = "access-" + MARK + "-" + grants.size();
      if (exchange.getRequestHeaders().getFirst("Host").contains("openai")) {
        access = jwt(Map.of("exp", System.currentTimeMillis() / 1000 + 3600), access);
        tokens.put("id_token", ID_TOKEN);
      }
      valid.add(access);
      tokens.put("access_token", access);
      if (!google) { // whose refresh token lasts
        tokens.put("refresh_token", refreshToken(++issued));
      }
    }
    try {
      beforeReply.call();
    } catch (Exception e) {
      throw new IOException(e);
    }
    reply(exchange, 200, tokens);
  }

  public static void reply(HttpExchange exchange, int status, Map<String, Object> fields)
      throws IOException {
    byte[] body = Json.write(fields).getBytes(UTF_8);
    exchange.getResponseHeaders().set("Content-Type", "application/json");
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
  }
}
