package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The docker backend's suite, as a user who may use root's dockerd, inside a machine. */
@OneUser(always = true)
class OnDockersEngine extends ContainersTest.InImage {
  @Override
  String backend() {
    return "docker";
  }

  @BeforeEach
  void expectNoContainerAtTheEnd() {
    closing(() ->
        RunningCommand.until(
            "no container is left", () -> unconfined("docker ps -aq").ok().isEmpty()));
  }

  /** Unlike podman, dockerd refuses a limit of more CPUs than the machine has. */
  @Test
  void theEnginesProfileAndCgroupApplyAndAGenerousLimitIsNoError() throws Exception {
    assertThat(unconfined("docker info").ok()).contains("Cgroup Driver: systemd");
    String script = "cat /proc/self/attr/current /sys/fs/cgroup/cpu.max; id -u";
    assertThat(confined(script, "--cpus", "64").ok().lines())
        .containsExactly("docker-default (enforce)", "100000 100000", "" + user.id);
    assertThat(unconfined("find ~ ! -user " + user.id).ok()).isEmpty();
  }
}
