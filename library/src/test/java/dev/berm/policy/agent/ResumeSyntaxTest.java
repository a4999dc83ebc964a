package dev.berm.policy.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResumeSyntaxTest {
  @ParameterizedTest
  @CsvSource({
    "claude, -p work, none",
    "claude, -p more -c, Latest[]",
    "claude, -- --continue, none",
    "claude, --resume, Unknown[]",
    "claude, -r my-feature, Unknown[]",
    "claude, --resume=0cb916db-26aa, ById[id=0cb916db-26aa]",
    "codex, -c model=x exec work, none",
    "codex, resume, Unknown[]",
    "codex, exec resume --all --last more, Latest[]",
    "codex, fork --all 0cb916db-26aa more, ById[id=0cb916db-26aa]",
    "gemini, --resume -p more, Latest[]",
    "gemini, -r latest, Latest[]",
    "gemini, -r 5, Unknown[]",
    "copilot, --continue, Latest[]",
    "copilot, --resume=0cb916d, ById[id=0cb916d]",
    "opencode, run -c more, Latest[]",
    "opencode, -s ses_1, Unknown[]"
  })
  void argumentsNameAConversation(String agent, String arguments, String wanted) {
    ResumeSyntax syntax = AgentLayout.named(agent).orElseThrow().resuming();
    assertThat(syntax.target(List.of(arguments.split(" "))).map(Object::toString).orElse("none"))
        .isEqualTo(wanted);
  }
}
