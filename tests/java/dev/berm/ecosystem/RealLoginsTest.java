package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GeminiModel;
import dev.berm.harness.LoginFixture;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.ResponsesModel;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TokenServer;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The real agents refresh an expired login, and no token is where they could read it. */
@OneUser
class RealLoginsTest extends LoginFixture {
  @BeforeEach
  void installAgents() throws Exception {
    env.put("PATH", TOOLS.resolve("agents/node_modules/.bin") + ":" + env.get("PATH"));
    env.put("NODE_EXTRA_CA_CERTS", authority.certificate().toString());
    env.put("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    commitAll();
  }

  private void searchesInVain(MockModel model, String command) throws Exception {
    model.willRun(SEARCH);
    assertThat(berm(("run " + command).split(" ", -1)).ok()).endsWith(MockModel.LAST_WORDS);
    assertThat(model.toolResults().getFirst())
        .contains("searched")
        .doesNotContain(home.toString(), "/proc/");
  }

  /** The answer to the user's agent is held back until the runs have asked too. */
  private void twoRunsAndTheUsersAgentRefreshAtOnce(String file, String command) throws Exception {
    logIn(file);
    int earlier = server.grants.size();
    String asking = "grep -rl 'refresh token\"' ~/.local/state/berm | wc -l";
    int logs = Integer.parseInt(unconfined(asking).ok());
    server.beforeReply =
        () -> {
          RunningCommand.until(
              "a run has asked", () -> Integer.parseInt(unconfined(asking).ok()) > logs);
          Thread.sleep(300);
          return null;
        };
    List<RunningCommand> agents =
        new ArrayList<>(List.of(start(List.of("sh", "-c", command + " </dev/null"))));
    RunningCommand.until("the user's agent has asked", () -> server.grants.size() > earlier);
    for (int i = 0; i < 2; i++) {
      agents.add(start(List.of("sh", "-c", BERM + " run " + command + " </dev/null")));
    }
    for (RunningCommand agent : agents) {
      assertThat(agent.finish().ok()).endsWith(MockModel.LAST_WORDS);
    }
    assertThat(read(file)).contains(server.latestRefreshToken()).doesNotContain("placeholder");
    server.beforeReply = () -> null;
  }

  @Test
  void claudeCode() throws Exception {
    MockModel model = new MessagesModel("Bash");
    serve(model);
    String command = "claude -p work --allowedTools Bash";
    twoRunsAndTheUsersAgentRefreshAtOnce(CLAUDE, command);
    assertThat(server.grants).hasSize(1);
    server.valid.clear();
    searchesInVain(model, command);
    assertThat(read(CLAUDE)).contains(TokenServer.refreshToken(2));
  }

  @Test
  void codex() throws Exception {
    MockModel model = new ResponsesModel();
    serve(model);
    String settings =
        """
        model = "mock"
        model_provider = "mock"
        features = { apps = false, plugins = false }
        [model_providers.mock]
        name = "mock"
        base_url = "https://chatgpt.com/backend-api/codex"
        requires_openai_auth = true
        """;
    write("~/.codex/config.toml", settings);
    berm("run", "codex", "login", "--device-auth").ok();
    searchesInVain(model, "codex exec work");
    assertThat(path(CODEX)).doesNotExist();

    server.restart();
    twoRunsAndTheUsersAgentRefreshAtOnce(CODEX, "codex exec work");
    server.valid.clear();
    searchesInVain(model, "codex exec work");
    assertThat(read(CODEX)).contains(server.latestRefreshToken());
  }

  @Test
  void gemini() throws Exception {
    MockModel model = new GeminiModel(true);
    serve(exchange -> {
      if (exchange.getRequestURI().getPath().endsWith(model.route())) {
        model.handle(exchange);
      } else {
        TokenServer.reply(
            exchange,
            200,
            Map.of(
                "scope",
                "",
                "expires_in",
                3600,
                "email",
                "user@example.test",
                "currentTier",
                Map.of("id", "standard-tier"),
                "cloudaicompanionProject",
                "mine"));
      }
    });
    logIn(GEMINI);
    write(
        "~/.gemini/settings.json",
        "{\"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}}, \"privacy\": {\"usageStatisticsEnabled\": false}}");
    write("~/.gemini/trustedFolders.json", Json.write(Map.of(project, "TRUST_FOLDER")));
    searchesInVain(model, "gemini --yolo -m mock -p work");
    assertThat(read(GEMINI)).contains("access-" + TokenServer.MARK, TokenServer.refreshToken(0));
    assertThat(events("network")).noneMatch(event -> "denied".equals(event.get("verdict")));
  }
}
