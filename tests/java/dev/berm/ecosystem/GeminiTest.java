package dev.berm.ecosystem;

import dev.berm.harness.GeminiModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.RealAgentFixture;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;

@OneUser
class GeminiTest extends RealAgentFixture {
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
}
