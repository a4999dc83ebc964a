package dev.berm.policy.files;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.tomlj.Toml;

class SettingsRedactorTest {
  @Test
  void tomlLosesWholeEntriesAndStaysValid() {
    String text =
        """
        env.A = "SECRET"
        # old = SECRET
        [settings]
          github_token = '''
        [SECRET]
        '''
          jobs = 4
          mirror = "https://me:SECRET@example.test/"
        [ "env" ]
        B = [
          "SECRET", # ]
        ["SECRET"],
        ]
        C = \"""
        [tools]
        SECRET\"""
        [tasks.a]
        run = "curl -H 'Authorization: Bearer SECRET0a1b2c3d4e' example.test"
        [git]
        private-commits = "mine()"
        """;
    String shown = SettingsRedactor.redact(text, List.of("env.*"));
    assertThat(shown).doesNotContain("SECRET");
    assertThat(Toml.parse(shown).errors()).isEmpty();
    assertThat(Toml.parse(shown).dottedKeySet())
        .containsExactlyInAnyOrder(
            "settings.jobs", "settings.mirror", "tasks.a.run", "git.private-commits");
  }

  @Test
  void iniLosesContinuedLinesAndKeepsDirectives() {
    String text =
        "\ufeff[auth]\r\na.key = SECRET\r\n  SECRET\r\n%include ~/more\r\n[ui]\r\nusername = One\r\n[x]\r\npassword = $1\r\n";
    assertThat(SettingsRedactor.redact(text, List.of("auth.*")))
        .isEqualTo("%include ~/more\r\n[ui]\r\nusername = One\r\n[x]\r\n");
    assertThat(SettingsRedactor.values(text, List.of("%include"))).containsExactly("~/more");
  }

  @Test
  void aChannelLosesItsToken() {
    String text =
        "channels:\n  - https://example.test/t/ab-SECRET/own\nproxy_servers:\n  http: x\n";
    assertThat(SettingsRedactor.redact(text, List.of("proxy_servers")))
        .isEqualTo("channels:\n  - https://example.test/own\n");
    assertThat(SettingsRedactor.isClean(text, List.of())).isFalse();
    assertThat(SettingsRedactor.isClean("# why\nnodejs 22\n", List.of())).isTrue();
  }

  @Test
  void anyTextIsRead() {
    Random random = new Random(1);
    List<String> parts =
        List.of("[", "]", "{", "\"", "'''", "\\", "=", ": ", " ", "\n", "#", "%", "a", "\r");
    for (int round = 0; round < 3000; round++) {
      StringBuilder text = new StringBuilder();
      random.ints(12, 0, parts.size()).forEach(index -> text.append(parts.get(index)));
      assertThat(SettingsRedactor.redact(text.toString(), List.of("*"))).isEmpty();
      assertThat(SettingsRedactor.values(text.toString(), List.of("*"))).hasSizeLessThan(13);
    }
  }
}
