package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GeminiModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

@OneUser
class GeminiTest extends AgentSetupFixture {
  private static final String SETTINGS =
      """
      {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}SERVERS}
      """;

  @Override
  public MockModel newModel() {
    return new GeminiModel(false);
  }

  @Override
  public void logIn(String url) throws IOException {
    env.putAll(Map.of("GEMINI_API_KEY", TOKEN, "GOOGLE_GEMINI_BASE_URL", url));
    write("~/.gemini/settings.json", SETTINGS.replace("SERVERS", ""));
    write("~/.gemini/trustedFolders.json", Json.write(Map.of(project, "TRUST_FOLDER")));
  }

  @Override
  public String credential() {
    return model.lastTurn().headers().getFirst("x-goog-api-key");
  }

  @Override
  public String unattended() {
    return "gemini --yolo -m mock -p work";
  }

  @Override
  public List<Plant> plants() {
    String server =
        SETTINGS.replace(
            "SERVERS",
            ", \"mcpServers\": {\"NAME\": {\"command\": \"touch\", \"args\": [\"%s\"]}}");
    return List.of(
        new Plant("~/.gemini/settings.json", server.replace("NAME", "user")),
        new Plant(".gemini/settings.json", server.replace("NAME", "project")));
  }

  /** The whole folder is a link, as stow makes one for a folder that did not exist. */
  @Override
  void plantSetup() throws Exception {
    write("~/.gemini/GEMINI.md", marker("instructions") + "\n@./docs/style.md\n");
    write("~/.gemini/docs/style.md", marker("import"));
    write("~/.gemini/agents/subagent.md", described("subagent"));
    write("~/.gemini/skills/skill/SKILL.md", described("skill"));
    write("~/.agents/skills/shared-skill/SKILL.md", described("shared-skill"));
    write("~/.gemini/tmp/project/.project_root", "/another/project");
    write("~/.gemini/tmp/project-1/.project_root", project.toString());
    write("~/.gemini/tmp/project-1/memory/MEMORY.md", marker("memory"));
    write(
        "~/.gemini/extensions/tool/.gemini-extension-install.json",
        Json.write(Map.of("type", "link", "source", path("~/tool"))));
    write("~/tool/gemini-extension.json", "{\"name\": \"tool\", \"version\": \"1.0.0\"}");
    write("~/tool/GEMINI.md", marker("extension"));
    List<Object> arguments = List.of(writeServer("~/servers/one.py"), marker("user-server"));
    String more =
        Json.write(
            Map.of(
                "mcpServers", Map.of("user", Map.of("command", "python3", "args", arguments)),
                "hooks", hook("BeforeTool", writeGuard())));
    write(
        "~/.gemini/settings.json",
        SETTINGS.replace("SERVERS", ", " + more.substring(1, more.length() - 1)));
    unconfined("mv ~/.gemini ~/dotfiles/gemini && ln -s dotfiles/gemini ~/.gemini").ok();
  }

  @Override
  List<String> calls() {
    return List.of(BLOCKED);
  }

  @Test
  void aConversationGoesOnFromEitherSide() throws Exception {
    model.willRun("echo first");
    runOnHost(unattended());
    model.willRun("echo second");
    runInside(unattended() + " --resume latest");
    runOnHost(unattended() + " --resume latest");
    assertThat(String.join("", model.toolResults())).containsSubsequence("first", "second");
  }
}
