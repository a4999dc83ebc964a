package dev.berm.policy.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.PatternRules;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SshConfigTest {
  @TempDir Path home;

  private SshConfig read(String text) throws IOException {
    Files.writeString(Files.createDirectory(home.resolve(".ssh")).resolve("config"), text);
    return new SshConfig(
        HostEnvironment.of(Map.of("HOME", home.toString()), FilePath.of(home), List.of()),
        new FileRules(new TreeMap<>(), new PatternRules(), PolicyKey::remedyFor));
  }

  @Test
  void aRouteEndsAtTheFirstJumpHost() throws IOException {
    SshConfig config =
        read(
            """
            Host gate
              HostName "%h.example.test"
              Port 2200
            Host * !gate !near
              ProxyJump me@gate,second
            """);
    assertThat(config.route("git@far"))
        .isEqualTo(new SshConfig.Route("gate.example.test", "2200", List.of()));
    assertThat(config.route("ssh://near:23"))
        .isEqualTo(new SshConfig.Route("near", "23", List.of()));
  }

  @Test
  void nothingThatRunsAProgramIsCopied() throws IOException {
    SshConfig config =
        read(
            """
            Match exec "token made-up"
              User secret
            Host cloud
              ProxyCommand tunnel --key made-up
              IdentitiesOnly yes
              IdentityFile ~/key.pem
            """);
    assertThat(config.text()).isEqualTo("host cloud\n  identitiesonly no\n  identitiesonly yes\n");
  }
}
