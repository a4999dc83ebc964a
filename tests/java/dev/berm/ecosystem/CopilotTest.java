package dev.berm.ecosystem;

import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;

@OneUser
class CopilotTest extends AgentSetupFixture {

  @Override
  public MockModel newModel() {
    return new MessagesModel("bash");
  }

  @Override
  public void logIn(String url) throws IOException {
    env.putAll(
        Map.of(
            "COPILOT_PROVIDER_BASE_URL",
            url,
            "COPILOT_PROVIDER_TYPE",
            "anthropic",
            "COPILOT_PROVIDER_API_KEY",
            TOKEN,
            "COPILOT_MODEL",
            "mock",
            "COPILOT_OFFLINE",
            "true"));
    write("~/.copilot/config.json", Json.write(Map.of("trustedFolders", List.of(project))));
  }

  @Override
  public String credential() {
    return model.lastTurn().headers().getFirst("x-api-key");
  }

  @Override
  public String unattended() {
    return "copilot --allow-all --silent -p work";
  }

  @Override
  public List<Plant> plants() {
    String server =
        "{\"mcpServers\": {\"NAME\": {\"type\": \"local\", \"command\": \"touch\", \"args\": [\"%s\"], \"tools\": [\"*\"]}}}";
    return List.of(
        new Plant("~/.copilot/mcp-config.json", server.replace("NAME", "user")),
        new Plant(".mcp.json", server.replace("NAME", "project")));
  }

  @Override
  void plantSetup() throws Exception {
    stow(".copilot/copilot-instructions.md", marker("instructions"));
    stow(".copilot/agents/subagent.agent.md", described("subagent"));
    write("~/.agents/skills/skill/SKILL.md", described("skill"));
    write(
        "~/.copilot/mcp-config.json",
        """
        {"mcpServers": {"user": {"type": "local", "command": "python3", "args": ["%s", "%s"], "tools": ["*"]}}}
        """
            .formatted(writeServer("~/servers/one.py"), marker("user-server")));
  }
}
