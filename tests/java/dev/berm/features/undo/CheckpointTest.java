package dev.berm.features.undo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backends.MacBuild;
import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Diff and undo with the backend for macOS, where a plain copy stands in for each clone. */
@OneUser(value = User.UNPRIVILEGED, always = true)
class CheckpointTest extends KernelFixture {
  private static final String STATE =
      """
      find . ~/grant -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} ';' | sort
      git show-ref --head; git ls-files -s
      """;

  @BeforeEach
  void install() throws Exception {
    MacBuild.installFor(this);
    write("~/grant/file", "granted\n");
  }

  @Override
  public RunningCommand startBerm(String... arguments) throws IOException {
    return start(Stream.concat(Stream.of(MacBuild.BERM), Stream.of(arguments)).toList());
  }

  @Test
  void aRunIsOneStepThatIsUndoneAndRedone() throws Exception {
    for (String name : List.of("gone/deep/file", "edited", "mode", "kind", "disguised", "same")) {
      write(name, "old\n");
    }
    commitAll();
    unconfined(
            "git branch doomed; ln -s edited link; mkdir one two; echo 1 >one/f; echo 2 >two/f; touch -r one/f two/f")
        .ok();
    assertThat(confined("touch same").exits(0).err()).doesNotContain("berm undo");

    String script =
        """
        set -e
        rm -r gone kind; mkdir kind; echo new | tee edited kind/file %s
        chmod 755 mode; ln -sfn mode link; echo odd >disguised; touch -r "$0" disguised
        mv one spare; mv two one; mv spare two
        git add -A; git commit -qm second; git branch -qD doomed; git pack-refs --all
        """
            .formatted(path("~/grant/file"));
    Path model = path("~/grant/time");
    unconfined("touch -r disguised " + model).ok();
    String before = unconfined(STATE).ok();
    assertThat(
            berm("run", "--write", "~/grant", "sh", "-c", script, model.toString()).exits(0).err())
        .contains("made 1 commit", "berm undo");
    String after = unconfined(STATE).ok();
    assertThat(berm("diff").ok()).contains("+new", "+odd", "-granted").doesNotContain("same");
    assertThat(berm("diff", "--steps").ok())
        .contains("  1  sh", "second", "doomed is deleted")
        .doesNotContain("  2  ");
    assertThat(unconfined("ls ~/.local/state/berm/projects/v1/*/checkpoints").ok()).isEmpty();

    unconfined("git status; git gc -q; git tag mine HEAD~").ok();
    berm("undo").ok();
    unconfined("git tag -d mine").ok();
    assertThat(unconfined(STATE).ok()).isEqualTo(before);
    berm("apply").ok();
    assertThat(unconfined(STATE).ok()).isEqualTo(after);
  }

  @Test
  void deletedHistoryAndAClosedFolderComeBack() throws Exception {
    write("closed/file", "old\n");
    commitAll();
    write("untracked", "precious\n");
    String before = unconfined(STATE).ok();
    confined("rm -rf untracked closed/file .git/objects .git/refs .git/index; chmod 0 closed").ok();
    berm("undo").ok();
    assertThat(unconfined("git fsck --no-progress; " + STATE).ok()).isEqualTo(before);
  }

  @Test
  void aKilledRunIsConcludedByTheNextCommandAndTheUsersEditIsNotLost() throws Exception {
    write("precious", "text\n");
    write(".env", "old");
    RunningCommand run = startConfined("rm precious; echo ready; read -r _").awaitOutput("ready");
    write("mine", "the user's");
    write(".env", "the user's");
    assertThat(berm("diff").err()).as("a live run's checkpoint stays").doesNotContain("killed");
    List<ProcessHandle> tree = run.handle().descendants().toList();
    run.handle().destroyForcibly();
    run.finish();
    Processes.awaitEnd(tree);

    assertThat(berm("undo").exits(0).err()).contains("was killed, having changed 2 files");
    assertThat(read("precious") + read(".env")).isEqualTo("text\nthe user's");
    berm("apply", "--", "mine").ok();
    assertThat(read("mine")).isEqualTo("the user's");
  }

  @Test
  void aFolderThatCannotBeClonedIsNamedAndTheRunGoesOn() throws Exception {
    Path volume = makeFolder(home.resolve("volume"));
    asRoot("mount", "-t", "tmpfs", "-o", "mode=777", "tmpfs", volume.toString());
    closing(() -> asRoot("umount", "--lazy", volume.toString()));
    String lacking = "there is no journal for " + volume;
    assertThat(berm("plan", "--write", "~/volume").ok())
        .contains(lacking, "another volume", "counts as the run's");

    unconfined("chmod 0 ~/grant/file").ok();
    CommandResult run =
        confined("touch new " + volume + "/new", "--write", "~/volume", "--write", "~/grant");
    assertThat(run.exits(0).err()).contains(lacking, "there is no journal for " + path("~/grant"));
    berm("undo").ok();
    assertThat(path("new")).doesNotExist();
    assertThat(volume.resolve("new")).exists();
  }
}
