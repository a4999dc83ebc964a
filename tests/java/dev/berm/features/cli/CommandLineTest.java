package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.PolicyKey;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Help, and mistakes on the command line. */
@OneUser
class CommandLineTest extends KernelFixture {
  @Test
  void everyCommandInTheHelpHasHelpWithAnExample() throws Exception {
    List<String> commands =
        Pattern.compile("(?m)^  (\\w+)  +[A-Z]")
            .matcher(berm("--help").ok())
            .results()
            .map(match -> match.group(1))
            .toList();
    assertThat(commands).contains("run", "plan", "why", "doctor", "runs", "log");
    for (String command : commands) {
      assertThat(berm(command, "--help").ok())
          .startsWith("Usage: berm " + command)
          .contains("Example")
          .doesNotContain("{options}");
    }
  }

  @Test
  void theHelpNamesEveryPolicyFlag() throws Exception {
    assertThat(berm("help", "run").ok())
        .contains(Stream.of(PolicyKey.values()).map(PolicyKey::flag).toList());
    assertThat(berm("--version").ok()).matches("berm \\d.*");
  }

  @Test
  void debuggingPrintsTheTimeOfEachStep() throws Exception {
    assertThat(confined("true").exits(0).err()).doesNotContain(" ms, at");
    env.put("BERM_DEBUG", "1");
    List<String> steps =
        Pattern.compile("(?m)^berm: +\\d+\\.\\d ms, at +\\d+\\.\\d: (.*)$")
            .matcher(confined("true").exits(0).err())
            .results()
            .map(match -> match.group(1))
            .toList();
    assertThat(steps)
        .startsWith("boot the JVM")
        .containsSubsequence("build the sandbox", "start the command", "run the command")
        .endsWith("finish");
  }

  @Test
  void mistakesAreNamedAndNothingRuns() throws Exception {
    berm().isRefused("no command given");
    berm("rnu").isRefused("did you mean \"run\"");
    berm("claude").isRefused("berm run claude");
    berm("run").isRefused("COMMAND");
    berm("doctor", "now").isRefused("unexpected \"now\"");
    confined("touch ran", "--alow-host", "a.test").isRefused("--allow-host");
    confined("touch ran", "--memory").isRefused("--memory needs a value");
    confined("touch ran", "--memory=lots").isRefused("not a size");
    confined("touch ran", "--quiet=no").isRefused("takes no value");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void aReportThatCannotBeWrittenIsAnError() throws Exception {
    unconfined(BERM + " plan >/dev/full").isRefused("No space left");
  }
}
