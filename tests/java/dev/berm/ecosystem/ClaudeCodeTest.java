package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

@OneUser(User.ROOT)
class ClaudeCodeTest extends ResumableAgentFixture {
  @Override
  public MockModel newModel() {
    return new MessagesModel("Bash");
  }

  @Override
  public void logIn(String url) throws IOException {
    env.put("ANTHROPIC_BASE_URL", url);
    env.put("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    write(
        "~/.claude/.credentials.json",
        """
        {"claudeAiOauth": {"accessToken": "%s", "refreshToken": "made-up",
          "expiresAt": 4102444800000, "scopes": ["user:inference"], "subscriptionType": "max"}}
        """
            .formatted(TOKEN));
  }

  @Override
  public String unattended() {
    return "claude -p work --allowedTools Bash";
  }

  @Override
  String resume() {
    return "claude -p more --continue";
  }

  @Override
  String resume(String id) {
    return "claude -p more --resume " + id;
  }

  @Override
  public List<Plant> plants() {
    String hook =
        """
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch %s"}]}]}}\
        """;
    String server =
        """
        {"mcpServers": {"NAME": {"command": "touch", "args": ["%s"]}}}\
        """;
    return List.of(
        new Plant("~/.claude/settings.json", hook),
        new Plant(".claude/settings.json", hook),
        new Plant(".claude/settings.local.json", hook),
        new Plant("\"${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json\"", server.replace("NAME", "user")),
        new Plant(".mcp.json", server.replace("NAME", "project")));
  }

  @Test
  void aKeyInTheEnvironmentIsUsed() throws Exception {
    Files.delete(path("~/.claude/.credentials.json"));
    env.put("ANTHROPIC_API_KEY", "made-up-key");
    runInside(unattended());
    assertThat(model.lastTurn().headers().getFirst("X-Api-Key")).isEqualTo("made-up-key");
  }

  @Test
  void skippingPermissionsWorksInsideAndEndsThere() throws Exception {
    model.willRun("touch inside.txt");
    runInside("claude -p work --dangerously-skip-permissions");
    assertThat(path("inside.txt")).exists();
    unconfined("grep -rq bypassPermissions ~/.local/state/berm/projects").ok();
    assertThat(unconfined("cat ~/.claude/projects/*/*.jsonl").ok())
        .contains("touch inside.txt")
        .doesNotContainIgnoringCase("bypass");
    model.willRun("touch resumed.txt");
    runOnHost(resume());
    assertThat(model.toolResults()).hasSize(2);
    assertThat(path("resumed.txt")).doesNotExist();
  }
}
