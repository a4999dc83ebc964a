package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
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

  @Override
  void plantSetup() throws Exception {
    stow(".claude/CLAUDE.md", marker("instructions") + "\n@~/notes/style.md\n");
    write("~/notes/style.md", marker("import") + "\nSee @more.md\n");
    write("~/notes/more.md", marker("second-import"));
    stow(".claude/rules/one.md", marker("rule"));
    stow(".claude/skills/skill/SKILL.md", described("skill"));
    stow(".claude/agents/subagent.md", described("subagent"));
    write("~/.claude/commands/command.md", described("command"));
    write("~/.claude/output-styles/own.md", "---\nname: own\n---\n" + marker("style"));
    String name = project.toString().replaceAll("[^A-Za-z0-9]", "-");
    write("~/.claude/projects/" + name + "/memory/MEMORY.md", marker("memory"));
    stow(
        ".claude/settings.json",
        Json.write(Map.of("outputStyle", "own", "hooks", hook("PreToolUse", writeGuard()))));
    writeMarketplace();
    writeServer("~/market/tool/server.py");
    write(
        "~/market/tool/.mcp.json",
        """
        {"mcpServers": {"plugin": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py", "%s"],
          "env": {"API_URL": "https://api.anthropic.com", "API_TOKEN": "made-up-0a1b2c3d"}}}}
        """
            .formatted(marker("plugin-server")));
    Path server = writeServer("~/servers/one.py");
    write(
        "~/.claude.json",
        """
        {"mcpServers": {"user": {"command": "python3", "args": ["%1$s", "%2$s"]}},
         "projects": {"%4$s": {"mcpServers": {"local": {"command": "python3", "args": ["%1$s", "%3$s"]}}}}}
        """
            .formatted(server, marker("user-server"), marker("local-server"), project));
    unconfined("claude plugin marketplace add ~/market && claude plugin install tool@mine").ok();
  }

  @Override
  List<String> calls() {
    return List.of(BLOCKED);
  }
}
