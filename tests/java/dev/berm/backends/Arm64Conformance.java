package dev.berm.backends;

import dev.berm.harness.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The ssh backend's suite, from this machine to an emulated ARM64 one. */
class Arm64Conformance extends SshConformanceTest {
  private static Arm64Machine machine;

  @BeforeAll
  static void boot() throws Exception {
    machine = new Arm64Machine();
  }

  @AfterAll
  static void powerOff() {
    machine.close();
  }

  @Override
  List<String> options() {
    return Arm64Machine.OPTIONS;
  }

  @BeforeEach
  void addMachine() throws Exception {
    Arm64Machine.addToSshConfig(this);
  }

  /** The suite sees only this machine's processes. */
  @Test
  @Override
  void nothingOutlivesAKilledBerm() throws Exception {
    String search = "ssh arm64 'grep -ls sleep.90[0] /proc/*/cmdline'";
    RunningCommand run = startConfined("setsid sleep 900 & echo up; wait").awaitOutput("up");
    RunningCommand.until("it is found", () -> !unconfined(search).out().isEmpty());
    run.close();
    RunningCommand.until("it has ended", () -> unconfined(search + " | wc -l").ok().equals("0"));
    unconfined("ssh arm64 true").ok();
  }
}
