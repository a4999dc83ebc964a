package dev.berm.e2e;

import dev.berm.text.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;

@OneUser
class CopilotTest extends RealAgentTest {

  @Override
  MockModel newModel() {
    return new MessagesModel("bash");
  }

  @Override
  void logIn(String url) throws IOException {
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
  String credential() {
    return model.lastTurn().headers().getFirst("x-api-key");
  }

  @Override
  String unattended() {
    return "copilot --allow-all --silent -p work";
  }

  @Override
  List<Plant> plants() {
    String server =
        "{\"mcpServers\": {\"NAME\": {\"type\": \"local\", \"command\": \"touch\", \"args\": [\"%s\"], \"tools\": [\"*\"]}}}";
    return List.of(
        new Plant("~/.copilot/mcp-config.json", server.replace("NAME", "user")),
        new Plant(".mcp.json", server.replace("NAME", "project")));
  }
}
