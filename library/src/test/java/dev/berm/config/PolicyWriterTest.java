package dev.berm.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class PolicyWriterTest {
  @Test
  void aCommandKeepsItsRepeatedWords() {
    String command = "command = [\"vault\", \"-f\", \"a\", \"-f\", \"b\"]";
    String policy = "[[secrets]]\nenv = 'TOKEN'\nhosts = ['a.test']\n" + command;
    assertThat(PolicyWriter.lines(MergedSettings.parse(policy, "a.toml"))).contains(command);
  }

  @Test
  void aVariableThatIsSetTwiceKeepsItsLastValue() {
    List<String> lines =
        PolicyWriter.lines(
            List.of(Setting.flag(PolicyKey.SET, "A=1"), Setting.flag(PolicyKey.SET, "A=2")));
    assertThat(MergedSettings.parse(String.join("\n", lines), "a.toml"))
        .map(Setting::value)
        .containsExactly("A=2");
  }
}
