package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.EngineFixture;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A run's limits cover its containers. Root gets cgroups, and the unprivileged user the fallbacks.
 * Every load here is bounded.
 */
class ContainerLimitsTest extends EngineFixture {
  private static final String RUN =
      "podman run --quiet --rm --privileged --network none " + TINY + " sh -ec ";

  /**
   * The load first says "started", and ends in "sleep $0". Its control does not sleep, so only a
   * limit can end the other.
   */
  private CommandResult exceed(String load, String... limit) throws Exception {
    assertThat(bare(load + " 0").ok()).isEqualTo("started");
    CommandResult result = confined(load + " 600", withEngine(limit));
    assertThat(result.out()).as("%s", result).isEqualTo("started\n");
    return result;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "dd if=/dev/zero bs=300M count=1 | { test $(head -c1 | wc -c) = 1; sleep $0; }",
        "mount -t tmpfs none /tmp; fallocate -l 300M /tmp/file; sleep $0"
      })
  void aContainersMemoryCounts(String load) throws Exception {
    exceed(RUN + "'echo started; sleep 0.2; " + load + "'", "--memory", "250M")
        .failsWith("reached its memory limit");
  }

  /** RLIMIT_NPROC alone would count the command and each of a container's users separately. */
  @Test
  void theCommandAndItsContainersShareTheProcessLimit() throws Exception {
    String fork = "for i in $(seq 100); do sleep 600 >/dev/null 2>&1 & all=\"$all $!\"; done";
    write("inside", "echo started; sleep 0.2; %s; su postgres -c '%1$s'; sleep $0".formatted(fork));
    write("load", "%s; trap 'kill $all' EXIT; %s \"$(cat inside)\" $1".formatted(fork, RUN));
    assertThat(exceed("sh load", "--pids", "290").err())
        .containsPattern("reached its pids limit|can't fork");
  }

  @Test
  void aContainerCannotLeaveTheRunsCpus() throws Exception {
    String widen = RUN + "'taskset -p ffff $$ >/dev/null || true; nproc; cat'";
    assertThat(bare(widen).ok()).isEqualTo(unconfined("taskset ffff nproc").ok());
    RunningCommand run =
        startConfined(widen.replace("--rm", "--rm -i"), withEngine("--cpus", "1"))
            .awaitOutput("\n");
    if (user == User.ROOT) {
      ProcessHandle container =
          run.handle()
              .descendants()
              .filter(p -> Processes.runs(p, "busybox"))
              .findFirst()
              .orElseThrow();
      assertThat(Files.readString(Path.of("/proc/" + container.pid() + "/cgroup")))
          .containsPattern("(?m)^(0:|.*\\bcpu\\b[^:]*):.*/berm-" + run.supervisor().pid() + "-");
    } else {
      assertThat(run.output()).isEqualTo("1\n");
    }
  }
}
