package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TmuxSession;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A run at a terminal ends with a question about the protected files that it wrote. */
@OneUser
class ApplyQuestionTest extends KernelFixture {
  private static final String QUESTION = ".*Apply it now\\? \\[y/N\\]";

  private TmuxSession session;

  @BeforeEach
  void openWindow() throws Exception {
    session = closing(new TmuxSession(this));
  }

  private void job(String ending) throws Exception {
    write("job", "#!/bin/bash\necho '{\"new\": 1}' > .mcp.json\n" + ending + "\n");
  }

  @Test
  void aYesAppliesWhatWasShownAndTheStatusIsTheCommands() throws Exception {
    job("exit 7");
    session.enter("berm run ./job").awaitLine("\\+\\{\"new\": 1}").awaitLine(QUESTION);
    assertThat(path(".mcp.json")).doesNotExist();
    assertThat(session.enter("y").awaitLine("berm: applied 1 change .*").status()).isEqualTo(7);
    assertThat(read(".mcp.json")).contains("new");
  }

  @Test
  void theDefaultIsNoAndInputTypedAheadIsNoAnswer() throws Exception {
    job("echo waiting; until [ -e go ]; do sleep 0.05; done");
    // With its output in a pipe, the command leaves the keyboard to Berm's own terminal.
    session.enter("berm run ./job | cat").awaitLine("waiting").press("y").awaitLine("y");
    write("go", "");
    session.awaitLine(QUESTION).enter("").awaitLine("berm: it stays held.*").awaitPrompt();
    assertThat(path(".mcp.json")).doesNotExist();
    berm("apply", "--protected").ok();
    assertThat(path(".mcp.json")).exists();
  }

  @Test
  void ctrlCEndsTheQuestion() throws Exception {
    job("");
    session.enter("berm run ./job").awaitLine(QUESTION).press("C-c").awaitPrompt();
    assertThat(path(".mcp.json")).doesNotExist();
  }

  @Test
  void nothingIsAskedUnderReviewInTheBackgroundWithoutInputOrAfterAnInterrupt() throws Exception {
    job("trap 'exit 3' INT; [ $# = 0 ] || { echo waiting; sleep 60; }; exit 3");
    for (String line :
        List.of(
            "berm run --review ./job", "berm run ./job & wait $!", "berm run ./job </dev/null")) {
      session.enter(line + "; echo ended $?").awaitLine("ended 3").status();
    }
    session.enter("berm run ./job wait").awaitLine("waiting").press("C-c");
    assertThat(session.status()).isEqualTo(3);
    assertThat(berm("diff").ok()).contains("+{\"new\": 1}");
  }
}
