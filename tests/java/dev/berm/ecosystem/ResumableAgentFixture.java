package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** For the agents whose conversations come out. */
abstract class ResumableAgentFixture extends AgentSetupFixture {
  /** The command that goes on with the latest conversation, under the user's usual settings. */
  abstract String resume();

  /** The same, for the conversation with an id. */
  abstract String resume(String id);

  @Test
  void aConversationResumesWithItsHeldFiles() throws Exception {
    model.willRun("echo first-talk >first.txt");
    runInside("--review " + unattended());
    String file = unconfined("find ~/.claude ~/.codex -name '*-*.jsonl' 2>/dev/null; true").ok();
    String id = file.replaceFirst(".*(.{36})[.]jsonl", "$1");
    model.willRun("echo second-talk >second.txt");
    runInside("--review " + unattended());

    model.willRun("cat first.txt second.txt");
    assertThat(runInside("--review " + resume()).err()).containsOnlyOnce("berm: continuing on");
    assertThat(model.toolResults()).hasSize(2);
    assertThat(model.toolResults().getLast()).contains("second-talk").doesNotContain("first-talk");

    model.willRun("cat first.txt second.txt");
    runInside("--review " + resume(id));
    assertThat(model.toolResults().getLast()).contains("first-talk").doesNotContain("second-talk");
    assertThat(runInside(resume()).err()).contains("files are still held", "--continue=");
    assertThat(model.toolResults().getLast()).contains("first-talk");

    // The latest conversation outlives its changes, and those of the others are not its own.
    model.willRun("echo third-talk | tee third.txt");
    runInside("--review " + unattended());
    berm("discard").ok();
    assertThat(runInside("--review " + resume()).err()).doesNotContain("berm: continuing on");
    assertThat(model.toolResults()).singleElement().asString().contains("third-talk");
  }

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

    // Each side sees what the other has added.
    model.willRun("echo third");
    runInside(resume());
    assertThat(model.toolResults()).hasSize(3);
    runOnHost(resume());
    assertThat(model.toolResults()).hasSize(3).last().asString().contains("third");
  }
}
