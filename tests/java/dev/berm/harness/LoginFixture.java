package dev.berm.harness;

import com.sun.net.httpserver.HttpHandler;
import java.io.IOException;

/** What the tests of agents' logins share: expired logins, and a server that refreshes them. */
public abstract class LoginFixture extends GatewayFixture {
  public static final String CLAUDE = "~/.claude/.credentials.json";
  public static final String CODEX = "~/.codex/auth.json";
  public static final String GEMINI = "~/.gemini/oauth_creds.json";

  /** Prints each place inside that has a token. The pattern does not match itself. */
  public static final String SEARCH =
      "grep -rals 'real[9]Token' ~ /tmp /.berm /proc/[0-9]*/environ /proc/[0-9]*/cmdline; echo searched";

  public TokenServer server;

  @Override
  public String[] serverNames() {
    return TokenServer.HOSTS.toArray(String[]::new);
  }

  public void serve(HttpHandler api) throws IOException {
    server = new TokenServer(api);
    https(server);
  }

  public void logIn(String file) throws IOException {
    String access = "expired-" + TokenServer.MARK;
    String form =
        switch (file) {
          case CLAUDE ->
              """
              {"claudeAiOauth": {"accessToken": "%s", "refreshToken": "%s", "expiresAt": 1,
                "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"},
               "mcpOAuth": {"other": {"accessToken": "other-service"}}}\
              """;
          case CODEX ->
              """
              {"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z", "tokens": {
                "access_token": "%1$s", "refresh_token": "%2$s", "id_token": "%3$s", "account_id": "mine"}}\
              """;
          default ->
              """
              {"access_token": "%s", "refresh_token": "%s", "expiry_date": 1, "token_type": "Bearer"}\
              """;
        };
    write(file, form.formatted(access, TokenServer.refreshToken(0), TokenServer.ID_TOKEN));
  }
}
