package dev.berm.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** For the agents whose conversations come out. */
abstract class ResumableAgentTest extends RealAgentTest {
  /** The command that goes on with the latest conversation, under the user's usual settings. */
  abstract String resume();

  @Test
  void aConversationResumesOnTheHostWithoutItsSettings() throws Exception {
    model.willRun("echo from-the-sandbox | tee inside.txt");
    runInside(unattended());
    assertThat(path("inside.txt")).exists();
    runInside(resume());

    model.willRun("touch resumed.txt");
    runOnHost(resume());
    assertThat(model.toolResults()).hasSize(2);
    assertThat(model.toolResults().getFirst()).contains("from-the-sandbox");
    assertThat(model.toolResults().getLast())
        .containsPattern("Read-only file system|approv|permission");
    assertThat(path("resumed.txt")).doesNotExist();

    // What the host added is kept, whatever the sandbox then adds to its own copy.
    runInside(resume());
    runOnHost(resume());
    assertThat(model.toolResults()).hasSize(2);
  }
}
