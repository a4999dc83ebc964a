package dev.berm.e2e;

import dev.berm.text.Json;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;

@OneUser
class OpencodeTest extends RealAgentTest {
  private String settings;
  private String npmsRegistry;

  @BeforeEach
  void askNpm() throws Exception {
    npmsRegistry = URI.create(unconfined("npm config get registry").ok()).getHost();
  }

  @Override
  MockModel newModel() {
    return new MessagesModel("bash");
  }

  @Override
  void logIn(String url) throws IOException {
    settings =
        """
        {"model": "anthropic/mock", "permission": "allow", "mcp": {},
         "provider": {"anthropic": {"options": {"baseURL": "%s/v1"}, "models": {"mock": {}}}}}
        """
            .formatted(url);
    write("~/.config/opencode/opencode.json", settings);
    write(
        "~/.local/share/opencode/auth.json",
        Json.write(Map.of("anthropic", Map.of("type", "api", "key", TOKEN))));
  }

  @Override
  String credential() {
    return model.lastTurn().headers().getFirst("x-api-key");
  }

  @Override
  String asksFor() {
    return npmsRegistry;
  } // for the library of its plugins

  @Override
  String unattended() {
    return "opencode run work";
  }

  @Override
  List<Plant> plants() {
    String server =
        settings.replace(
            "\"mcp\": {}",
            "\"mcp\": {\"NAME\": {\"type\": \"local\", \"command\": [\"touch\", \"%s\"]}}");
    return List.of(
        new Plant("~/.config/opencode/opencode.json", server.replace("NAME", "user")),
        new Plant("opencode.json", server.replace("NAME", "project")));
  }
}
