package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Root gets cgroups, and the unprivileged user the fallbacks. Every load here is bounded. */
class LimitsTest extends KernelFixture {
  /** Forks until that fails or there are enough, and then waits for the end of its input. */
  private static final String FORK =
      """
      import os, signal, sys
      count = 1
      try:
          while count < int(sys.argv[1]):
              if os.fork() == 0: signal.pause()
              count += 1
      except BlockingIOError: pass
      print("processes", count, flush=True)
      sys.stdin.read()
      """;

  /** Each takes 160 MiB, in a different way. */
  private static final Map<String, String> LOADS =
      Map.of(
          "heap", "x = b'x' * (160 * M)",
          "processes", "os.fork(); os.fork(); os.fork(); x = b'x' * (20 * M)",
          "mapping", "m = mmap.mmap(-1, 160 * M); fill(m.write, 160)",
          "memfd", "f = open(os.memfd_create('m'), 'wb'); fill(f.write, 160)",
          "files",
              "[fill(open(d + '/f', 'wb').write, 54) for d in ['/tmp', '/var/tmp', '/dev/shm']]");

  /** Ends as soon as one of its processes is killed, and otherwise with its input. */
  private RunningCommand startLoad(String load, String... options) throws IOException {
    write(
        "load.py",
        """
        import mmap, os, signal, sys
        M = 1 << 20
        def fill(write, count): [write(b'x' * M) for _ in range(count)]
        signal.signal(signal.SIGCHLD, lambda *_: os._exit(137))
        %s
        print("taken", flush=True)
        sys.stdin.read()
        """
            .formatted(load));
    return startConfined("exec python3 load.py", options);
  }

  private void hideCgroups() {
    if (user == User.ROOT) {
      String hide = "mount -t tmpfs -o ro none /sys/fs/cgroup && exec \"$@\"";
      wrapper.addAll(List.of("/usr/bin/unshare", "--mount", "sh", "-c", hide, "sh"));
    }
  }

  private CommandResult awaitLimit(RunningCommand run, String limit) throws Exception {
    RunningCommand.until("the limit ends the run", () -> !run.handle().isAlive());
    CommandResult result = run.finish().failsWith("reached its " + limit + " limit", "--" + limit);
    assertThat(events("exit").getFirst()).containsEntry("limits", List.of(limit));
    return result;
  }

  private List<Path> cgroupsOf(RunningCommand run) throws Exception {
    String find = "find /sys/fs/cgroup -name 'berm-" + run.supervisor().pid() + "-*'";
    return unconfined(find).out().lines().map(Path::of).toList();
  }

  private String cgroupFiles(RunningCommand run, String... names) throws Exception {
    StringBuilder text = new StringBuilder();
    for (Path group : cgroupsOf(run)) {
      for (String name : names) {
        text.append(Files.exists(group.resolve(name)) ? Files.readString(group.resolve(name)) : "");
      }
    }
    return text.toString();
  }

  @ParameterizedTest
  @ValueSource(strings = {"heap", "processes", "mapping", "memfd", "files"})
  void memoryOfEveryKindCounts(String kind) throws Exception {
    assertThat(startLoad(LOADS.get(kind), "--memory", "400M").awaitOutput("taken").finish().err())
        .isEmpty();
    awaitLimit(startLoad(LOADS.get(kind), "--memory", "100M"), "memory").exits(137);
  }

  @Test
  void sharedAndReservedMemoryDoesNotCountTwice() throws Exception {
    String load =
        "import time; r = mmap.mmap(-1, 1000 * M, mmap.MAP_PRIVATE); x = b'x' * (50 * M)\n"
            + "[os.fork() or signal.pause() for _ in range(5)]; time.sleep(0.3)";
    assertThat(startLoad(load, "--memory", "120M").finish().ok()).isEqualTo("taken");
  }

  @Test
  void forksFailAtTheProcessLimit() throws Exception {
    write("fork.py", FORK);
    assertThat(confined("exec python3 fork.py 60").ok()).isEqualTo("processes 60");
    assertThat(confined("exec python3 fork.py 60", "--pids", "20").ok()).isEqualTo("processes 20");
    assertThat(confined("exec python3 fork.py 60", "--pids", "1").ok()).isEqualTo("processes 1");
  }

  @Test
  void thereIsAProcessLimitByDefault() throws Exception {
    RunningCommand run =
        startConfined("grep processes /proc/self/limits; cat").awaitOutput("processes");
    String cgroup = cgroupFiles(run, "pids.max");
    // Process 1 and the gate's threads come on top of the command's 4096.
    assertThat(user == User.ROOT ? cgroup : run.finish().ok()).containsPattern("\\b409[6-9]\\b");
  }

  @Test
  void withoutCgroupsLimitsStillHoldAndAreCalledApproximate() throws Exception {
    hideCgroups();
    awaitLimit(startLoad(LOADS.get("processes"), "--memory", "100M"), "memory");
    assertThat(berm("log", "--all").ok())
        .contains("memory 100M (approximate)", "pids 4096 (approximate)");
    assertThat(berm("plan", "--memory", "1G", "--cpus", "1").ok())
        .containsPattern("memory +1G +approximate")
        .containsPattern("cpus +1 +approximate");
    write("fork.py", FORK);
    RunningCommand run = startConfined("exec python3 fork.py 60", "--pids", "20");
    if (user == User.ROOT) {
      awaitLimit(run, "pids");
    } else {
      assertThat(run.finish().ok()).isEqualTo("processes 20");
    }
  }

  @Test
  void withoutCgroupsTheCommandCannotLeaveItsCpu() throws Exception {
    hideCgroups();
    String widen = "nproc; taskset -c 0-1023 nproc";
    assertThat(confined(widen).ok()).isEqualTo(unconfined(widen).ok());
    assertThat(confined(widen, "--cpus", "1").ok()).isEqualTo("1\n1");
  }

  @Test
  void aLimitThatCannotBeHadStopsTheRun() throws Exception {
    hideCgroups();
    write("io.toml", "[limits]\nio = \"10M\"\n");
    confined("touch ran", "--policy", "io.toml")
        .isRefused("io.toml:2", "needs a cgroup", "under systemd");
    confined("touch ran", "--cpus", "0.5").isRefused("less than one CPU");
    berm("plan", "--cpus", "0.5").isRefused("less than one CPU");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void cgroupsThrottleTheCommandAndGoWhenBermIsKilled() throws Exception {
    write("limits.toml", "[limits]\nio = \"10M\"\ncpus = 0.05\nmemory = \"1G\"\n");
    RunningCommand run = startConfined("echo up; while :; do :; done", "--policy", "limits.toml");
    if (user != User.ROOT) {
      run.finish().isRefused("needs a cgroup");
      return;
    }
    run.awaitOutput("up");
    assertThat(berm("log", "--all").ok()).contains("memory 1G,", "cpus 0.05,");
    Pattern throttled = Pattern.compile("nr_throttled [1-9]");
    RunningCommand.until(
        "it is throttled", () -> throttled.matcher(cgroupFiles(run, "cpu.stat")).find());
    assertThat(cgroupFiles(run, "io.max", "blkio.throttle.read_bps_device")).contains("10485760");
    List<Path> groups = cgroupsOf(run);
    for (Path group : groups) {
      assertThat(Files.readAllLines(group.resolve("cgroup.procs"))).hasSize(1);
    }
    run.close();
    RunningCommand.until("the cgroups are gone", () -> groups.stream().noneMatch(Files::exists));
  }

  @Test
  void theTimeLimitAsksFirstAndThenKills() throws Exception {
    RunningCommand polite =
        startConfined("trap 'echo bye; exit' TERM; sleep 600 & wait", "--timeout", "1s");
    assertThat(awaitLimit(polite, "timeout").exits(124).out()).isEqualTo("bye\n");
    awaitLimit(startConfined("trap '' TERM; sleep 600", "--timeout", "0.3s"), "timeout").exits(124);
    confined("exit 3", "--timeout", "30d").exits(3);
  }

  @Test
  void aTimeLimitThatPassesBeforeTheCommandStartsIsStillATimeout() throws Exception {
    awaitLimit(startConfined("sleep 600", "--timeout", "0.001s"), "timeout").exits(124);
  }
}
