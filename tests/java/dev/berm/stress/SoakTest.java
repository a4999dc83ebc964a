package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** Many runs at once in one project, most of them killed somewhere. -Dberm.soak says how many. */
@OneUser(User.ROOT)
class SoakTest extends KernelFixture {
  private static final int RUNS = Integer.getInteger("berm.soak", 32);
  private static final int AT_ONCE = 16;

  private static final List<List<String>> OPTIONS =
      List.of(
          List.of(),
          List.of("--review"),
          List.of("--trace"),
          List.of("--memory", "500M", "--cpus", "1"),
          List.of("--backend", "landlock"));

  // Any git that SIGKILL ends leaves its lock, so this one takes none.
  private static final String WORK =
      "setsid sleep 900 >/dev/null 2>&1 & git --no-optional-locks status -s && mktemp >/dev/null && curl -sS allowed.test";

  /** Who is killed. */
  private enum Victim {
    NONE,
    LAUNCHER,
    LAUNCHER_BY_TERM,
    ONE_BELOW,
    ALL
  }

  private final Set<Long> supervisors = ConcurrentHashMap.newKeySet();
  private final Set<ProcessHandle> seen = ConcurrentHashMap.newKeySet();
  private final Map<Integer, Integer> statuses = new ConcurrentHashMap<>();

  private void run(List<String> options, Victim victim, Random random) throws Exception {
    List<String> all = new ArrayList<>(options);
    all.addAll(List.of("--allow-host", "allowed.test"));
    RunningCommand run = startConfined(WORK, all.toArray(String[]::new));
    RunningCommand.until(
        "the JVM starts",
        () -> run.handle().children().findAny().isPresent() || !run.handle().isAlive());
    ProcessHandle jvm = run.handle().children().findAny().orElse(run.handle());
    supervisors.add(jvm.pid());
    if (victim == Victim.NONE) {
      assertThat(run.finish().ok()).isEqualTo("hello");
      return;
    }
    // Any moment from the start to the clean-up, however busy the machine is.
    long work = random.nextLong(300);
    RunningCommand.until(
        "it has worked for a while",
        () -> jvm.info().totalCpuDuration().map(cpu -> cpu.toMillis() >= work).orElse(true));
    List<ProcessHandle> below = run.handle().descendants().toList();
    seen.addAll(below);
    switch (victim) {
      case LAUNCHER_BY_TERM -> run.handle().destroy();
      case ONE_BELOW ->
          below.stream()
              .skip(random.nextInt(below.size() + 1))
              .findFirst()
              .ifPresent(ProcessHandle::destroyForcibly);
      default -> run.close();
    }
    if (victim == Victim.ALL && !options.contains("landlock")) { // a documented gap there
      below.forEach(ProcessHandle::destroyForcibly);
    }
    CommandResult result = run.finish();
    assertThat(result.err()).doesNotContain("internal error", "Exception");
    statuses.merge(result.status(), 1, Integer::sum);
  }

  /** Processes by their folder, so that one which no list of descendants held counts too. */
  private List<String> processes() {
    return ProcessHandle.allProcesses()
        .filter(process -> "XZ".indexOf(Processes.state(process)) < 0)
        .filter(process -> seen.contains(process) || Processes.folder(process).startsWith(base))
        .map(process -> process.info().toString())
        .toList();
  }

  private List<String> cgroups() throws Exception {
    return unconfined("find /sys/fs/cgroup -name 'berm-*'")
        .out()
        .lines()
        .filter(group ->
            supervisors.contains(Long.valueOf(group.replaceAll(".*/berm-(\\d+)-.*", "$1"))))
        .toList();
  }

  /** Names that differ from run to run are made alike, but still counted. */
  private List<String> files() throws Exception {
    for (List<String> options : OPTIONS) {
      run(options, Victim.NONE, new Random(0));
    }
    berm("prune", "--all", "--older-than", "0", "--unapplied").ok();
    return unconfined("cd " + base + " && find")
        .ok()
        .lines()
        .map(name -> name.replaceAll("/[0-9a-f]{12,16}$", "/*"))
        .toList();
  }

  @Test
  void noProcessMountCgroupOrFileIsLeftOver() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    env.put("TMPDIR", makeFolder(base.resolve("tmp")).toString());
    write("file", "text");
    commitAll();
    List<String> files = files();
    Path mounts = Path.of("/proc/self/mountinfo");
    String mounted = Files.readString(mounts);

    List<Future<?>> runs = new ArrayList<>();
    try (ExecutorService pool = Executors.newFixedThreadPool(AT_ONCE)) {
      for (int i = 0; i < RUNS; i++) {
        List<String> options = OPTIONS.get(i % OPTIONS.size());
        Victim victim = Victim.values()[i / OPTIONS.size() % Victim.values().length];
        Random random = new Random(i * 7919L);
        runs.add(
            pool.submit(() -> {
              run(options, victim, random);
              return null;
            }));
      }
    }
    for (Future<?> run : runs) {
      run.get();
    }
    System.out.println(user + ": " + RUNS + " runs; statuses of those with a victim: " + statuses);
    assertThat(statuses).containsKey(137);
    RunningCommand.until("these end: " + processes(), () -> processes().isEmpty());
    assertThat(files())
        .as("after one more run of each kind, and prune")
        .containsExactlyInAnyOrderElementsOf(files);
    assertThat(cgroups()).isEmpty();
    assertThat(Files.readString(mounts)).isEqualTo(mounted);
    unconfined("git fsck --strict").ok();
  }
}
