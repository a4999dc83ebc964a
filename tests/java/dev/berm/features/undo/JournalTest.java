package dev.berm.features.undo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An apply is all or nothing, wherever it is cut short. */
@OneUser
class JournalTest extends ReviewFixture {
  private static final String WORK =
      "echo new > edited && rm -r gone && mkdir new && echo new > new/file && chmod 700 locked && echo new > locked/file && chmod 500 locked";

  private String before;
  private String after;

  private void prepare() throws Exception {
    write("edited", "old");
    write("gone/file", "old");
    unconfined("mkdir -m 555 locked && cp -a . ~/expected && cd ~/expected && " + WORK).ok();
    before = tree(".");
    after = tree("~/expected");
    reviewed(WORK);
  }

  /** Has strace disturb the Nth use of a system call. Returns whether there was an Nth. */
  private boolean disturbed(String command, String call, String how, int nth) throws Exception {
    String rule = "inject=" + call + ":" + how + ":when=" + nth;
    CommandResult result =
        start(
                List.of(
                    "strace", "-fqq", "-o/dev/null", "-etrace=" + call, "-e" + rule, BERM, command))
            .finish();
    assertThat(result.status()).as("%s", result).isIn(0, 128 + 9);
    return result.status() != 0;
  }

  /**
   * Kills the command before each use of a call, or every second one, and returns how far it came.
   * It ends with the command done.
   */
  private int killAtEach(String command, String call, String from, String to, String back)
      throws Exception {
    for (int nth = 1; ; nth += FULL ? 1 : 2) {
      boolean killed = disturbed(command, call, "signal=KILL", nth);
      berm("runs").ok();
      assertThat(tree("."))
          .as("%s killed at %s %d", command, call, nth)
          .isIn(killed ? List.of(from, to) : List.of(to));
      if (!killed) {
        return nth - 1;
      }
      if (tree(".").equals(to)) {
        berm(back).ok();
      }
    }
  }

  @Test
  void sigkillAtEachStepIsFinishedOrTakenBack() throws Exception {
    prepare();
    // Plain renames put the journal's records in place, and renameat2 the files.
    for (String call : List.of("mkdirat", "chmod", "unlinkat", "renameat", "renameat2")) {
      assertThat(killAtEach("apply", call, before, after, "undo")).as(call).isGreaterThan(1);
      if (call.startsWith("renameat")) {
        assertThat(killAtEach("undo", call, after, before, "apply")).as(call).isGreaterThan(1);
      } else {
        berm("undo").ok();
      }
    }
  }

  @Test
  void anEditAfterTheCrashIsKept() throws Exception {
    prepare();
    for (int nth = 4; !Files.exists(path("locked/file")); nth++) {
      berm("runs").ok();
      assertThat(disturbed("apply", "renameat2", "signal=KILL", nth)).isTrue();
    }
    write("edited", "the user's");
    assertThat(berm("runs").exits(0).err()).contains("edited was changed meanwhile", "taken back");
    assertThat(unconfined("cat edited edited.before-* gone/file").ok())
        .isEqualTo("the user'soldold");
    berm("apply").exits(1);
  }

  @Test
  void aFullDiskChangesNothing() throws Exception {
    mountSmallDisk(project, "2m");
    mountSmallDisk(path("~/.local/state"), "4m");
    unconfined("head -c 500000 /dev/urandom > large").ok();
    write("a", "old");
    String original = tree(".");
    reviewed("echo new > a && rm large && head -c 500000 /dev/urandom > z");
    for (String disk : List.of("~/project", "~/.local/state")) {
      // With no room, and with enough to get half way.
      for (String room : List.of("0", "100K")) {
        unconfined(
                "cat /dev/zero > "
                    + disk
                    + "/filler; truncate -s -"
                    + room
                    + " "
                    + disk
                    + "/filler")
            .ok();
        berm("apply").isRefused("No space left on device");
        unconfined("rm " + disk + "/filler").ok();
        assertThat(tree(".")).as(disk + room).isEqualTo(original);
      }
    }
    berm("apply").ok();
    assertThat(unconfined("cat a; ls -A").ok()).isEqualTo("new\na\nz");
    berm("undo").ok();
    assertThat(tree(".")).isEqualTo(original);
  }
}
