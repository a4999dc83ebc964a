package dev.berm.features.undo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the journal copies, where it keeps old versions, and when they go. */
@OneUser
class UndoCostTest extends ReviewFixture {
  private static final String JOURNALS = "~/.local/state/berm/projects/v1/*/journals";

  private String inodes(String names) throws Exception {
    return unconfined("stat -c %i " + names).ok();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void deletingOrReplacingAFileOfAnySizeCopiesNothing(String backend) throws Exception {
    unconfined("for f in deleted replaced emptied; do echo $f >$f; truncate -s 30G $f; done").ok();
    String before = inodes("deleted replaced emptied");
    confined("rm deleted; echo x >new; mv new replaced; echo y >emptied", "--backend", backend)
        .ok();
    berm("undo").ok();
    assertThat(inodes("deleted replaced emptied")).isEqualTo(before);
  }

  @Test
  void onAnotherDiskOldVersionsStayThereOutOfReach() throws Exception {
    Path disk = base.resolve("disk");
    mountSmallDisk(disk, "8m");
    folder = makeFolder(disk.resolve("work"));
    unconfined("echo precious >f").ok();
    String before = inodes("f");
    String look = "cat " + disk + "/.berm-old-*/*/*";
    assertThat(confined("rm f; " + look).out()).isEmpty();
    assertThat(unconfined(look).ok()).isEqualTo("precious");
    confined("rm -rf ../.berm-old-*", "--write", disk.toString()).failsWith("Permission denied");
    berm("undo").ok();
    assertThat(inodes("f")).isEqualTo(before);
    berm("prune").ok();
    assertThat(unconfined("ls -A ..").ok()).isEqualTo("work");
  }

  @Test
  void aProjectThatIsAWholeDiskHasItsVersionsCopied() throws Exception {
    folder = base.resolve("disk");
    mountSmallDisk(folder, "8m");
    unconfined("echo precious >f").ok();
    confined("rm f").ok();
    assertThat(unconfined("ls -A").ok()).isEmpty();
    berm("undo").ok();
    assertThat(unconfined("cat f").ok()).isEqualTo("precious");
  }

  @Test
  void aLargeFileThatIsWrittenInPlaceIsNamedAtOnceAndByTheUndo() throws Exception {
    mountSmallDisk(home, "8m"); // which has no reflinks
    makeFolder(project);
    unconfined("truncate -s 30G db; echo a >small").ok();
    CommandResult run = confined("printf x 1<>db; echo b >small").exits(0);
    assertThat(run.err()).contains("cannot bring back the old content of " + path("db"), "128");
    assertThat(berm("log").ok()).contains("unsaved");
    assertThat(berm("undo").exits(1).err()).contains("was not saved", "db");
    assertThat(read("small")).isEqualTo("b\n");
    berm("undo", "--rest").ok();
    assertThat(read("small")).isEqualTo("a\n");
  }

  @Test
  void onAFullDiskAChangeThatCannotBeSavedIsRefused() throws Exception {
    mountSmallDisk(home, "5m");
    makeFolder(project);
    String sum = unconfined("head -c 3000000 /dev/urandom >f; echo a >small; cksum f").ok();
    confined("echo b >small; echo x >>f")
        .failsWith("could not be recorded for undo", "No space left", "berm prune");
    assertThat(unconfined("cksum f").ok()).isEqualTo(sum);
    berm("undo").ok();
    assertThat(read("small")).isEqualTo("a\n");
  }

  @Test
  void oldJournalsGoByThemselvesAndHeldWorkStays() throws Exception {
    confined("echo undone >undone").ok();
    berm("undo").ok();
    confined("echo old >old").ok();
    unconfined(
            "touch -d '15 days ago' "
                + JOURNALS
                + "/*/log ~/.local/state/berm/projects/journals-checked")
        .ok();
    confined("echo recent >recent").ok();
    confined("true").ok();
    assertThat(unconfined("ls " + JOURNALS).ok()).hasLineCount(1);
    berm("prune").ok();
    assertThat(unconfined("ls " + JOURNALS).ok()).isEmpty();
    berm("apply").ok();
    assertThat(unconfined("cat *").ok()).isEqualTo("old\nrecent\nundone");
  }
}
