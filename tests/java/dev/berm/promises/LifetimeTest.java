package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Exit statuses, signals, and promise 9. */
class LifetimeTest extends KernelFixture {
  private static final String DAEMON =
      "trap '' TERM HUP; setsid sh -c 'echo up; exec sleep 600' & read line";

  private void signal(RunningCommand run, String name) throws Exception {
    unconfined("kill -" + name + " " + run.handle().pid()).ok();
  }

  @Test
  void theStatusIsTheCommands() throws Exception {
    assertThat(confined("exit 42")).isEqualTo(new CommandResult(42, "", ""));
    confined("kill -TERM $$").exits(143);
    confined("kill -KILL $$").exits(137);
    assertThat(events("exit").getFirst()).containsEntry("status", 137).containsEntry("signal", 9);
  }

  @Test
  void aCommandThatCannotStartSaysWhy() throws Exception {
    write("plain", "text");
    write("orphan", "#!/no/such/shell\n");
    write("~/private/tool", "#!/bin/sh\n");
    berm("run", "missing").exits(127).failsWith("missing: command not found");
    berm("run", "").exits(127).failsWith("command not found");
    berm("run", "./plain").exits(126).failsWith("cannot execute: Permission denied");
    berm("run", "./orphan").exits(127).failsWith("interpreter");
    berm("run", path("~/private/tool").toString()).exits(127).failsWith("grant it with --read");
    assertThat(events("exit").getFirst()).containsEntry("status", 127).containsKey("error");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TERM", "INT", "HUP", "USR1"})
  void aSignalToTheLauncherRunsTheCommandsTrap(String name) throws Exception {
    wrapper.addAll(List.of("/usr/bin/env", "--default-signal")); // the tests may run under nohup
    RunningCommand run =
        startConfined("trap 'echo trap; exit 9' " + name + "; sleep 600 & echo up; wait");
    signal(run.awaitOutput("up"), name);
    assertThat(run.finish().exits(9).out()).isEqualTo("up\ntrap\n");
  }

  @Test
  void signalSettingsMaskAndLimitsAreInherited() throws Exception {
    String look =
        " sh -c 'umask; ulimit -Sn; ulimit -Sc; exec grep -E \"Sig(Ign|Blk)\" /proc/self/status'";
    // The control ignores signals 32 and 33 only because this JVM used posix_spawn.
    String set = "trap '' HUP; umask 027; ulimit -Sn 300; exec ";
    assertThat(unconfined(set + BERM + " run" + look).ok())
        .isEqualTo(unconfined(set + look).ok().replace("00000001800", "00000000000"));
  }

  @Test
  void continuingTheLauncherContinuesACommandThatStoppedItself() throws Exception {
    RunningCommand run = startConfined("echo up; kill -STOP $$; echo on").awaitOutput("up");
    RunningCommand.until(
        "it stops", () -> run.handle().descendants().anyMatch(p -> Processes.state(p) == 'T'));
    signal(run, "CONT");
    assertThat(run.finish().ok()).isEqualTo("up\non");
  }

  @Test
  void nothingOutlivesTheCommand() throws Exception {
    RunningCommand run = startConfined(DAEMON).awaitOutput("up");
    List<ProcessHandle> tree = run.handle().descendants().toList();
    run.type("\n").finish().ok();
    assertThat(tree).isNotEmpty().noneMatch(ProcessHandle::isAlive);
  }

  @Test
  void theTreeEndsWhenTheSupervisorIsKilled() throws Exception {
    RunningCommand run = startConfined(DAEMON + "; sleep 600").awaitOutput("up");
    List<ProcessHandle> tree = run.handle().descendants().toList();
    signal(run, "KILL");
    Processes.awaitEnd(tree);
    assertThat(berm("runs").ok()).contains("killed");
  }

  @Test
  void quitEndsTheRunAtOnce() throws Exception {
    wrapper.addAll(List.of("/usr/bin/env", "--default-signal"));
    RunningCommand run = startConfined("trap '' QUIT; " + DAEMON + "; sleep 600").awaitOutput("up");
    List<ProcessHandle> tree = run.handle().descendants().toList();
    signal(run, "QUIT");
    run.finish().exits(131);
    Processes.awaitEnd(tree);
  }

  @Test
  void aCommandOutlivesTheThreadThatStartedBerm() throws Exception {
    RunningCommand run =
        RunningCommand.onThreadThatEnds(() -> startConfined("echo up; cat").awaitOutput("up"));
    assertThat(run.type("alive").finish().ok()).isEqualTo("up\nalive");
  }
}
