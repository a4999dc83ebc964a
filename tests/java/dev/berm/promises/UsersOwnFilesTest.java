package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TeamProjectFixture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Berm never moves or changes a file that the user made or saved during a run. */
@OneUser
class UsersOwnFilesTest extends TeamProjectFixture {
  private RunningCommand paused(String before, String after, String... options) throws Exception {
    return startConfined(before + "; echo ready; read -r _; " + after, options)
        .awaitOutput("ready");
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void whatTheyMakeAndSaveStaysAlsoAfterADiscard(String backend) throws Exception {
    write("app/.envrc", "first\n");
    share();
    RunningCommand run =
        paused("true", "echo planted | tee -a .envrc app/.envrc .idea/a.xml", "--backend", backend);
    unconfined(
            BERM
                + " init && echo mine >.envrc && mkdir .idea && echo mine >.idea/a.xml"
                + " && git clone -q . clone && sed -i s/first/second/ app/.envrc")
        .ok();
    String made = tree(".");
    assertThat(run.type("\n").finish().exits(0).err())
        .contains("app/.envrc" + HELD)
        .doesNotContain("clone", "berm.toml");
    assertThat(berm("diff").ok()).contains(" second\n+planted");
    berm("discard").ok();
    assertThat(tree(".")).isEqualTo(made);
  }

  @Test
  void aDescriptorThatWasOpenMeanwhileDoesNotUndoTheirSave() throws Exception {
    share();
    RunningCommand run =
        startConfined(
                "python3 -c 'f = open(\"%s\", \"r+\"); input(\"ready\"); f.close()'"
                    .formatted(SETTINGS))
            .awaitOutput("ready");
    write(SETTINGS, "saved\n");
    assertThat(run.type("\n").finish().exits(0).err()).isEmpty();
    assertThat(read(SETTINGS)).isEqualTo("saved\n");
  }

  @Test
  void theirEditOfAFileThatTheRunCheckedOutSurvivesItsDeletion() throws Exception {
    share();
    unconfined("rm " + SETTINGS).ok();
    RunningCommand run = paused("git checkout -q .", "rm " + SETTINGS);
    assertThat(read(SETTINGS)).isEqualTo(FIRST);
    write(SETTINGS, "saved\n");
    run.type("\n").finish().ok();
    assertThat(read(SETTINGS)).isEqualTo("saved\n");
  }
}
