package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.LiveFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

/** How a live sandbox starts and ends. */
@OneUser
class UpTest extends LiveFixture {
  private static final String NAMES = "~/.local/state/berm/live/v1";

  @Test
  void downEndsEverythingAndTellsWhatIsHeld() throws Exception {
    write("folder/file", "old");
    ProcessHandle supervisor = up("--review");
    berm("up", "box").isRefused("is up already");
    berm("down").isRefused("these are up: box");
    exec("python3 -c 'import os; os.rename(\"folder\", \"moved\")'; setsid sleep 600 >/dev/null 2>&1 &")
        .ok();
    RunningCommand busy =
        startExec("trap 'exit 9' TERM; echo up; while :; do sleep 0.02; done").awaitOutput("up");
    List<ProcessHandle> tree = supervisor.descendants().toList();

    assertThat(berm("down", "box").exits(0).err()).contains("holding changes");

    busy.finish().exits(9);
    assertThat(tree).noneMatch(ProcessHandle::isAlive);
    assertThat(path(NAMES)).isEmptyDirectory();
    Processes.awaitEnd(List.of(supervisor));
    exec("true").isRefused("no sandbox named \"box\" is up");
    assertThat(events("call")).hasSameSizeAs(events("result")).hasSize(2);
    berm("verify").ok();
    assertThat(path("moved")).doesNotExist();
    berm("apply").ok();
    assertThat(read("moved/file")).isEqualTo("old");
  }

  @Test
  void anIdleSandboxEndsButNotDuringACall() throws Exception {
    // From one shell, so that nothing slow lies between the two.
    assertThat(
            unconfined(
                    BERM
                        + " up box --idle 2s && "
                        + BERM
                        + " exec box sh -c 'sleep 2.5; echo done'")
                .ok())
        .isEqualTo("done");
    berm("log", "--follow").ok();
    assertThat(events("change").getFirst()).containsEntry("reason", "it was idle");
    RunningCommand.until("its name is free", () -> !Files.exists(path(NAMES + "/box")));
  }

  @Test
  void aSandboxThatDiedLeavesNothing() throws Exception {
    ProcessHandle supervisor = up();
    RunningCommand busy = startExec("setsid sleep 600 & echo up; wait").awaitOutput("up");
    List<ProcessHandle> tree = supervisor.descendants().toList();

    supervisor.destroyForcibly();

    busy.finish().isRefused("has died");
    Processes.awaitEnd(tree);
    Processes.awaitEnd(List.of(supervisor));
    exec("true").isRefused("has died", "berm up box");
    ProcessHandle second = up();
    exec("true").ok();
    second.destroy();
    Processes.awaitEnd(List.of(second));
    assertThat(path(NAMES)).isEmptyDirectory();
    assertThat(events("exit").getFirst()).containsEntry("status", 0);
  }

  @Test
  void aLimitThatEndsACommandIsNamed() throws Exception {
    up("--memory", "64M");
    exec("exec python3 -c 'import time; a = b\"x\" * (400 << 20); time.sleep(600)'")
        .exits(137)
        .failsWith("memory limit of 64M");
  }

  @Test
  void badInputIsRefusedAndLeavesNoSandbox() throws Exception {
    berm("up", "../box").isRefused("cannot name a sandbox");
    berm("up", "box", "--idle", "never").isRefused("--idle");
    berm("up", "box", "--read", "missing").isRefused("does not exist");
    berm("exec", "box").isRefused("something is missing");
    berm("exec", "box", "--read", "x", "true").isRefused("no option --read");
    berm("exec", "box", "--timeout").isRefused("needs a value");
    assertThat(berm("exec", "\u001b[2J", "true").isRefused("no sandbox").err())
        .doesNotContain("\u001b");
    assertThat(berm("down", "box").exits(0).err()).contains("none is up");
    assertThat(berm("exec", "--help").ok()).startsWith("Usage: berm exec");
    assertThat(berm("up", "--help").ok()).startsWith("Usage: berm up");
  }
}
