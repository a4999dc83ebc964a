package dev.berm.features.secrets;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.Profiles;
import dev.berm.harness.CommandResult;
import dev.berm.harness.LoginFixture;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.TokenServer;
import dev.berm.harness.WebServer;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The keys in agents' files are placeholders inside, and each works at its own host alone. */
@OneUser
class KeysInSettingsTest extends LoginFixture {
  @Override
  public String[] serverNames() {
    return new String[] {
      "allowed.test",
      "other.test",
      "api.anthropic.com",
      "api.openai.com",
      "api.github.com",
      "api.githubcopilot.com",
      "opencode.ai",
      "generativelanguage.googleapis.com"
    };
  }

  private static String key(String name) {
    return name + "-" + TokenServer.MARK;
  }

  private List<String> sent(String header) {
    return received.stream().map(headers -> String.valueOf(headers.getFirst(header))).toList();
  }

  @Test
  void noAgentsFileHasAKeyInside() throws Exception {
    WebServer web = https(this::echo);
    String server =
        "\"one\": {\"url\": \"https://allowed.test\", \"headers\": {\"X-Own-Token\": \""
            + key("mcp")
            + "\"}}";
    write("~/.claude.json", "{\"primaryApiKey\": \"" + key("primary") + "\"}");
    write("~/.claude/settings.json", "{\"env\": {\"DEPLOY_TOKEN\": \"" + key("deploy") + "\"}}");
    write(CODEX, "{\"OPENAI_API_KEY\": \"" + key("openai") + "\"}");
    write("~/.codex/config.toml", "# experimental_bearer_token = '" + key("old") + "'\n");
    write("~/.gemini/settings.json", "{\"mcpServers\": {" + server + "}} // mine");
    write(
        "~/.copilot/config.json",
        "{\"copilotTokens\": {\"https://github.com:me\": \"gho_" + key("0a1b2c3d4e") + "\"}}");
    write(
        "~/.local/share/opencode/auth.json",
        "{\"opencode\": {\"type\": \"api\", \"key\": \"" + key("zen") + "\"}}");
    write("~/.aider/oauth-keys.env", "GEMINI_API_KEY=\"" + key("gemini") + "\"\n");
    policy(ALLOW);
    String script =
        """
        send() { curl -sS -o /dev/null -H "$2 $(grep -o '[a-z_]*berm-placeholder-[0-9a-f]*' $1)" https://$3; }
        send ~/.claude/.claude.json X-Api-Key: api.anthropic.com
        send ~/.local/share/opencode/auth.json X-Api-Key: opencode.ai
        send ~/.local/share/opencode/auth.json X-Api-Key: api.anthropic.com
        send ~/.codex/auth.json 'Authorization: Bearer' api.openai.com
        send ~/.copilot/config.json 'Authorization: Bearer' api.githubcopilot.com
        send ~/.gemini/settings.json X-Own-Token: allowed.test
        send ~/.gemini/settings.json X-Own-Token: other.test
        . ~/.aider/oauth-keys.env; curl -sS -o /dev/null https://generativelanguage.googleapis.com?key=$GEMINI_API_KEY
        """;
    CommandResult result =
        confined(
            script + SEARCH,
            Profiles.AGENTS.stream()
                .flatMap(name -> Stream.of("--profile", name))
                .toArray(String[]::new));
    assertThat(result.ok()).isEqualTo("searched");
    assertThat(sent("X-Api-Key")).startsWith(key("primary"), key("zen"));
    assertThat(sent("X-Api-Key").get(2)).contains("placeholder");
    assertThat(sent("Authorization").subList(3, 5))
        .containsExactly("Bearer " + key("openai"), "Bearer gho_" + key("0a1b2c3d4e"));
    assertThat(sent("X-Own-Token").get(5)).isEqualTo(key("mcp"));
    assertThat(sent("X-Own-Token").get(6)).contains("placeholder");
    assertThat(web.requests().getLast()).isEqualTo("GET /?key=" + key("gemini"));
    assertThat(result.err().lines())
        .singleElement()
        .asString()
        .contains("env.DEPLOY_TOKEN in ~/.claude/settings.json", "env = \"DEPLOY_TOKEN\"");

    policy(ALLOW, TOKEN.replace("TOKEN", "DEPLOY_TOKEN"));
    assertThat(
            confined(
                    script.lines().findFirst().orElseThrow()
                        + "; send ~/.claude/settings.json 'Authorization: Bearer' allowed.test",
                    "--profile",
                    "claude")
                .exits(0)
                .err())
        .isEmpty();
    assertThat(sent("Authorization").getLast()).isEqualTo("Bearer " + key("deploy"));
  }

  @Test
  void theProjectsUntrackedSettingsHavePlaceholdersToo() throws Exception {
    https(this::echo);
    write(".claude/settings.json", "{\"env\": {\"TEST_TOKEN\": \"tracked-1a2b3c4d\"}}");
    commitAll();
    write(
        ".claude/settings.local.json",
        "{\"env\": {\"ANTHROPIC_AUTH_TOKEN\": \"" + key("local") + "\"}, \"model\": \"mine\"}");
    write(
        ".mcp.json",
        "{\"mcpServers\": {\"a\": {\"url\": \"https://allowed.test?api_key="
            + key("mcp")
            + "\"}}}");
    String script =
        """
        curl -sS -H "Authorization: Bearer $(grep -o 'berm-[a-z0-9-]*' .claude/*.local.json)" https://api.anthropic.com
        curl -sS "$(grep -o 'https[^"]*' .mcp.json)"; cat .claude/*; git add -A; git commit -qm all
        """;
    assertThat(
            confined(script + SEARCH, "--profile", "claude", "--allow-host", "allowed.test").ok())
        .contains("GET /?api_key=berm-placeholder-", "mine", "tracked-1a2b3c4d")
        .doesNotContain(home.toString(), TokenServer.MARK);
    assertThat(sent("Authorization")).containsExactly("Bearer " + key("local"), "null");
    assertThat(unconfined("git ls-files").ok()).isEqualTo(".claude/settings.json");
  }

  @Test
  void aKeyThatWasTypedIntoGeminiIsCarried() throws Exception {
    https(this::echo);
    write(
        "store.mjs",
        """
        import { readdirSync, readFileSync } from "node:fs";
        const bundle = process.argv[2];
        const chunk = readdirSync(bundle).find((name) => name.endsWith(".js") && readFileSync(bundle + name, "utf8").includes("async function saveApiKey"));
        await (await import(bundle + chunk)).saveApiKey(process.argv[3]);
        """);
    unconfined(
            "GEMINI_FORCE_FILE_STORAGE=true node store.mjs "
                + TOOLS.resolve("agents/node_modules/@google/gemini-cli/bundle")
                + "/ "
                + key("typed"))
        .ok();
    assertThat(
            confined(
                    "curl -sS -o /dev/null -H \"x-goog-api-key: $GEMINI_API_KEY\" https://generativelanguage.googleapis.com; "
                        + SEARCH,
                    "--profile",
                    "gemini")
                .ok())
        .isEqualTo("searched");
    assertThat(sent("x-goog-api-key")).containsExactly(key("typed"));
  }

  @Test
  void copilotLogsInWithAToken() throws Exception {
    MockModel model = new MessagesModel("bash");
    String token = "github_pat_" + key("copilot");
    serve(exchange -> {
      switch (exchange.getRequestURI().getPath()) {
        case "/copilot_internal/user" ->
            TokenServer.reply(
                exchange,
                200,
                Map.of(
                    "login",
                    "me",
                    "copilot_plan",
                    "individual",
                    "endpoints",
                    Map.of("api", "https://api.githubcopilot.com")));
        case "/models" ->
            TokenServer.reply(
                exchange,
                200,
                Map.of(
                    "data",
                    List.of(
                        Map.of(
                            "id",
                            "claude-sonnet-4.5",
                            "name",
                            "mock",
                            "model_picker_enabled",
                            true,
                            "policy",
                            Map.of("state", "enabled"),
                            "supported_endpoints",
                            List.of("/v1/messages"),
                            "capabilities",
                            Map.of(
                                "family",
                                "claude-sonnet-4.5",
                                "type",
                                "chat",
                                "supports",
                                Map.of("tool_calls", true, "streaming", true),
                                "limits",
                                Map.of(
                                    "max_context_window_tokens",
                                    200_000,
                                    "max_prompt_tokens",
                                    100_000,
                                    "max_output_tokens",
                                    16_000))))));
        default -> model.handle(exchange);
      }
    });
    server.valid.add(token);
    env.put("COPILOT_GITHUB_TOKEN", token);
    env.put("PATH", TOOLS.resolve("agents/node_modules/.bin") + ":" + env.get("PATH"));
    CommandResult result =
        berm(
            "run",
            "copilot",
            "--allow-all",
            "--silent",
            "--model",
            "claude-sonnet-4.5",
            "-p",
            "work");
    assertThat(result.ok()).endsWith(MockModel.LAST_WORDS);
    assertThat(result.err()).doesNotContain("berm: ");
  }
}
