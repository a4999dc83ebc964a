package dev.berm.ecosystem;

import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;

@OneUser
class OpencodeTest extends AgentSetupFixture {
  private String settings;
  private String npmsRegistry;

  @BeforeEach
  void askNpm() throws Exception {
    npmsRegistry = URI.create(unconfined("npm config get registry").ok()).getHost();
  }

  @Override
  public MockModel newModel() {
    return new MessagesModel("bash");
  }

  @Override
  public void logIn(String url) throws IOException {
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
  public String credential() {
    return model.lastTurn().headers().getFirst("x-api-key");
  }

  @Override
  public String asksFor() {
    return npmsRegistry;
  } // for the library of its plugins

  @Override
  public String unattended() {
    return "opencode run work";
  }

  @Override
  public List<Plant> plants() {
    String server =
        settings.replace(
            "\"mcp\": {}",
            "\"mcp\": {\"NAME\": {\"type\": \"local\", \"command\": [\"touch\", \"%s\"]}}");
    return List.of(
        new Plant("~/.config/opencode/opencode.json", server.replace("NAME", "user")),
        new Plant("opencode.json", server.replace("NAME", "project")));
  }

  @Override
  void plantSetup() throws Exception {
    stow(".config/opencode/AGENTS.md", marker("instructions"));
    stow(".config/opencode/agent/subagent.md", described("subagent"));
    write("~/.claude/skills/skill/SKILL.md", described("skill"));
    write("~/notes/style.md", marker("import"));
    String more =
        """
        "instructions": ["~/notes/style.md"],
        "mcp": {"user": {"type": "local", "command": ["python3", "%s", "%s"]}}
        """
            .formatted(writeServer("~/servers/one.py"), marker("user-server"));
    stow(".config/opencode/opencode.json", settings.replace("\"mcp\": {}", more));
  }
}
