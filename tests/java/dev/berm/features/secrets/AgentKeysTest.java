package dev.berm.features.secrets;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.ResponsesModel;
import dev.berm.harness.TestAuthority;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The real agents work over HTTPS while they hold only a placeholder for their key. */
@OneUser
class AgentKeysTest extends GatewayFixture {

  @BeforeEach
  void installAgents() throws Exception {
    authority = TestAuthority.create(this, "api.anthropic.com", "allowed.test").trustedBy(this);
    env.put("PATH", TOOLS.resolve("agents/node_modules/.bin") + ":" + env.get("PATH"));
    commitAll();
  }

  @Test
  void claudeCodeCompletesAStreamedToolCall() throws Exception {
    MockModel model = new MessagesModel("Bash");
    https(model);
    env.put("ANTHROPIC_API_KEY", SECRET);
    write("~/.claude/settings.json", "{\"env\": {\"ANTHROPIC_API_KEY\": \"" + SECRET + "\"}}");
    write(
        "~/.claude.json",
        "{\"customApiKeyResponses\": {\"approved\": [\""
            + SECRET.substring(SECRET.length() - 20)
            + "\"]}}");
    model.willRun("touch edited; env; cat ~/.claude/settings.json ~/.claude/.claude.json");
    assertThat(berm("run", "claude", "-p", "work", "--allowedTools", "Bash").ok())
        .isEqualTo(MockModel.LAST_WORDS);
    assertThat(path("edited")).exists();
    assertThat(model.toolResults().getFirst())
        .contains("berm-placeholder-", "approved")
        .doesNotContain(SECRET.substring(10));
    assertThat(model.turns())
        .hasSize(2)
        .allSatisfy(turn -> assertThat(turn.headers().getFirst("X-Api-Key")).isEqualTo(SECRET));
    unconfined("grep -r " + SECRET.substring(10) + " ~/.local ~/.cache").exits(1);
  }

  @Test
  void codexCompletesAStreamedToolCallAtItsBaseUrl() throws Exception {
    MockModel model = new ResponsesModel();
    https(model);
    env.put("OPENAI_API_KEY", SECRET);
    write(
        "~/.codex/config.toml",
        """
        model = "mock"
        model_provider = "mock"
        [model_providers.mock]
        name = "mock"
        base_url = "https://allowed.test/v1"
        wire_api = "responses"
        env_key = "OPENAI_API_KEY"
        """);
    model.willRun("cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep OPENAI_API_KEY");
    assertThat(berm("run", "--allow-host", "allowed.test", "codex", "exec", "work").ok())
        .isEqualTo(MockModel.LAST_WORDS);
    assertThat(model.toolResults().getFirst())
        .contains("OPENAI_API_KEY=berm-placeholder-")
        .doesNotContain(SECRET);
    assertThat(model.lastTurn().headers().getFirst("Authorization")).isEqualTo("Bearer " + SECRET);
  }
}
