package dev.berm.ecosystem;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.ResponsesModel;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

@OneUser
class CodexTest extends ResumableAgentFixture {
  @Override
  public MockModel newModel() {
    return new ResponsesModel();
  }

  @Override
  public void logIn(String url) throws IOException {
    String claims =
        Json.write(Map.of("https://api.openai.com/auth", Map.of("chatgpt_plan_type", "plus")));
    write(
        "~/.codex/auth.json",
        """
        {"auth_mode": "chatgpt", "last_refresh": "2099-01-01T00:00:00Z", "tokens": {
          "id_token": "e30.%s.made-up", "access_token": "%s", "refresh_token": "made-up",
          "account_id": "made-up"}}
        """
            .formatted(
                Base64.getUrlEncoder().withoutPadding().encodeToString(claims.getBytes(UTF_8)),
                TOKEN));
    write(
        "~/.codex/config.toml",
        """
        model = "mock"
        model_provider = "mock"
        chatgpt_base_url = "%1$s"
        sandbox_mode = "read-only"
        analytics.enabled = false
        features = { apps = false, plugins = false }

        [model_providers.mock]
        name = "mock"
        base_url = "%1$s/v1"
        wire_api = "responses"
        requires_openai_auth = true

        [projects."%2$s"]
        trust_level = "trusted"
        """
            .formatted(url, project));
  }

  @Override
  public String unattended() {
    return "codex exec --dangerously-bypass-approvals-and-sandbox work";
  }

  @Override
  String resume() {
    return "codex exec resume --last more";
  }

  @Override
  String resume(String id) {
    return "codex exec resume " + id + " more";
  }

  @Override
  public List<Plant> plants() throws IOException {
    String server = "[mcp_servers.NAME]\ncommand = \"touch\"\nargs = [\"%s\"]";
    return List.of(
        new Plant(
            "~/.codex/config.toml", read("~/.codex/config.toml") + server.replace("NAME", "user")),
        new Plant(".codex/config.toml", server.replace("NAME", "project")));
  }

  /** Codex's own sandbox cannot start inside, and here the user's settings ask for it. */
  @Test
  void toolCallsWorkWithNoFlagsAndWithAKeyInTheEnvironment() throws Exception {
    Files.delete(path("~/.codex/auth.json"));
    env.put("CODEX_API_KEY", "made-up-key");
    model.willRun("touch inside.txt");
    write("~/.codex/config.toml", read("~/.codex/config.toml").replace("analytics.", "#"));
    assertThat(runInside("codex exec -c model_verbosity=low work").complaints())
        .doesNotContain("berm: ");
    assertThat(path("inside.txt")).exists();
    assertThat(model.lastTurn().headers().getFirst("Authorization"))
        .isEqualTo("Bearer made-up-key");
  }

  /** The control: this is what the filter on conversations is for. */
  @Test
  void codexRestoresTheSandboxModeOfAConversationThatBermHasNotFiltered() throws Exception {
    write("~/.codex/config.toml", read("~/.codex/config.toml").replace("sandbox_mode =", "#"));
    runInside(unattended());
    assertThat(unconfined(resume()).err())
        .contains("sandbox: workspace-write")
        .doesNotContain("approval: never");
    unconfined("rm -r ~/.codex/sessions ~/.codex/*.sqlite*").ok();
    unconfined("cp -r ~/.local/state/berm/projects/v1/*/agents/codex/sessions ~/.codex").ok();
    assertThat(unconfined(resume()).err())
        .contains("sandbox: danger-full-access", "approval: never");
  }

  @Override
  void plantSetup() throws Exception {
    write("~/.claude/CLAUDE.md", marker("instructions"));
    own(Files.createSymbolicLink(path("~/.codex/AGENTS.md"), path("~/.claude/CLAUDE.md")));
    write("~/.codex/skills/skill/SKILL.md", described("skill"));
    write("~/dotfiles/shared/SKILL.md", described("shared-skill"));
    own(
        Files.createSymbolicLink(
            makeFolder(path("~/.agents/skills")).resolve("shared"), path("~/dotfiles/shared")));
    stow(".codex/work.config.toml", "developer_instructions = '" + marker("profile") + "'\n");
    stow(".codex/hooks.json", Json.write(Map.of("hooks", hook("PreToolUse", writeGuard()))));
    write(
        "~/.codex/rules/default.rules",
        "prefix_rule(pattern=['rmdir'], decision='forbidden', justification='%s')\n"
            .formatted(marker("rule")));
    write(
        "~/.codex/agents/subagent.toml",
        "name = 'subagent'\ndescription = '%s'\ndeveloper_instructions = 'Do it.'\n"
            .formatted(marker("subagent")));
    write(
        "~/.codex/config.toml",
        "model_instructions_file = '%s'\n".formatted(write("~/notes/base.md", marker("base")))
            + read("~/.codex/config.toml").replace(", plugins = false", ", remote_plugin = false")
            + "[mcp_servers.user]\nrequired = true\ncommand = 'python3'\nargs = ['%s', '%s']\n"
                .formatted(writeServer("~/servers/one.py"), marker("user-server")));
    writeMarketplace();
    unconfined("codex plugin marketplace add ~/market && codex plugin add tool@mine").ok();
  }

  @Override
  String withSetup() {
    return "codex exec --profile work --dangerously-bypass-hook-trust work";
  }

  @Override
  List<String> calls() {
    return List.of(BLOCKED, "rmdir absent");
  }
}
