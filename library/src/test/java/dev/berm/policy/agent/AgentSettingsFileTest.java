package dev.berm.policy.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.policy.secret.StoredKeys;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AgentSettingsFileTest {
  private static final String KEY = "k9Xa72bQ0pLm41ZcV8r3Tt";

  @Test
  void aFileIsSearchedAgainOnlyOnceItsTextHasChanged(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("s.json");
    List<String> searched = new ArrayList<>();
    AgentSettingsFile file =
        new AgentSettingsFile(
            FilePath.of(path),
            "s.json",
            "s.json",
            text -> {
              searched.add(text);
              return new StoredKeys("s.json", text, false);
            });
    String plain = "{\"model\": \"" + KEY + "\"}";
    String secret = plain.replace("model", "token"); // of the same size

    Files.writeString(path, plain);
    assertThat(file.copy()).hasValue(plain);
    assertThat(file.copy()).hasValue(plain);
    Files.writeString(path, secret);
    assertThat(file.copy().orElseThrow()).contains("token").doesNotContain(KEY);
    assertThat(searched).containsExactly(plain, secret);
  }
}
