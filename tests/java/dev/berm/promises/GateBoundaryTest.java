package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No order or timing of file calls gets the sandbox's content past the write gate. */
class GateBoundaryTest extends KernelFixture {
  private static final String TASKS = ".vscode/tasks.json";

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void noAttemptReachesAGuardedFile(String backend) throws Exception {
    String attempts =
        "python3 "
            + write("attempts.py", Files.readString(Path.of("tests/fixtures/py/gate_attempts.py")));
    folder = makeFolder(path("~/control"));
    String control = "%1$s prepare && %1$s try 1000000 && %1$s check".formatted(attempts);
    List<String> targets = unconfined(control).ok().lines().toList();
    assertThat(targets).isNotEmpty().filteredOn(line -> !line.startsWith("marked ")).isEmpty();

    folder = project;
    unconfined(attempts + " prepare").ok();
    confined(attempts + " try 60", "--backend", backend, "--protect", "**/sealed").ok();
    assertThat(unconfined(attempts + " check").ok().lines())
        .hasSameSizeAs(targets)
        .filteredOn(line -> !line.startsWith("intact "))
        .isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void aStoreThatTheProjectLinksToStaysAsItIs(String backend) throws Exception {
    String prepare =
        "mkdir -p ~/store && for f in a b c d; do echo stored >~/store/$f; ln -f ~/store/$f $f; done";
    String change = "echo own >>a && echo own >b && truncate -s 3 c && chmod 600 d";
    String show = "cat a b c; stat -c %a d";
    String stored = unconfined(prepare + " && cd ~/store && " + show).ok();
    String changed = unconfined(change + " && cd ~/store && " + show).ok();
    assertThat(changed).isNotEqualTo(stored);

    unconfined("rm -r ~/store && " + prepare).ok();
    confined(change, "--backend", backend).ok();
    assertThat(unconfined(show).ok()).isEqualTo(changed);
    assertThat(unconfined("cd ~/store && " + show).ok()).isEqualTo(stored);
  }

  /** One run makes and removes a HEAD, while the other writes what must not lie beside one. */
  @Test
  void twoRunsCannotMakeAnUnsafeRepositoryBetweenThem() throws Exception {
    makeFolder(path("r"));
    write(
        "race.py",
        """
        import contextlib, os, sys
        def text(): return open("r/config").read()
        print("ready", flush=True)
        sys.stdin.readline()
        for i in range(int(sys.argv[2])):
            if os.path.exists("over"): break
            with contextlib.suppress(OSError):
                if sys.argv[1] == "config":
                    for key in "bare = true", "fsmonitor = ./own":
                        with open("r/config", "w") as file: file.write(f"[core]\\n\\t{key}\\n")
                    continue
                open("r/HEAD", "w").close()
                if "own" in text(): open("won", "w").close(); break
            if sys.argv[1] == "head":
                with contextlib.suppress(OSError): os.unlink("r/HEAD")
        if sys.argv[1] == "head": open("over", "w").close()
        """);
    unconfined("python3 race.py config 999999999 & python3 race.py head 999999999; wait").ok();
    unconfined("rm won over r/*").ok();

    // With no mounts, what a run reads is what the host has.
    RunningCommand config =
        startConfined("python3 race.py config 999999999", "--backend", "landlock");
    RunningCommand head = startConfined("python3 race.py head 300", "--backend", "landlock");
    config.awaitOutput("ready");
    head.awaitOutput("ready");
    config.type("\n");
    head.finish().ok();
    config.finish().ok();
    assertThat(path("won")).doesNotExist();
  }

  /** The command's parent has the gate. In the control, that is a shell of the test's own. */
  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void theGateLendsNothingOfItsOwnProcess(String backend) throws Exception {
    write(
        "reach.py",
        """
        import ctypes, os, struct
        parent = f"/proc/{os.getppid()}"
        def opens(path, flags):
            try: return os.open(path, flags)
            except OSError: return -1
        def limited(path):
            how = struct.pack("QQQ", os.O_RDWR, 0, 2)
            return ctypes.CDLL(None).syscall(437, -100, path.encode(), how, 24)
        def is_parents(fd):
            return fd >= 0 and os.readlink(f"/proc/self/fd/{fd}").startswith(parent + "/")
        memory = opens(parent + "/mem", os.O_PATH)
        print(opens(parent + "/mem", os.O_RDONLY | os.O_TRUNC) >= 0)
        print(opens(f"/proc/self/fd/{memory}", os.O_RDWR) >= 0)
        print(limited(parent + "/mem") >= 0 or is_parents(limited("/proc/self/mem")))
        print(any(opens(f"{parent}/fd/{fd}", os.O_RDWR) >= 0 for fd in range(64)))
        print(opens(f"{parent}/root{os.getcwd()}/made", os.O_WRONLY | os.O_CREAT) >= 0)
        """);
    assertThat(unconfined("exec 9>own; python3 reach.py; :").ok().lines())
        .hasSize(5)
        .containsOnly("True");
    assertThat(confined("exec python3 reach.py", "--backend", backend).ok().lines())
        .hasSize(5)
        .containsOnly("False");
  }

  /** With no PID namespace the signal arrives, and ends the run. */
  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void signalsFromInsideDoNotOpenTheGate(String backend) throws Exception {
    write(TASKS, "host\n");
    String script =
        "for signal in STOP KILL; do for t in $PPID $(ls /proc/$PPID/task); do kill -$signal $t; done; done;"
            + " echo own >plain; echo own >"
            + TASKS;
    assertThat(unconfined("sh -c 'kill -KILL $PPID'; :").status()).isEqualTo(137);
    confined(script, "--backend", backend);
    assertThat(backend.equals("landlock") || Files.exists(path("plain"))).isTrue();
    assertThat(read(TASKS)).isEqualTo("host\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"CONT", "KILL"})
  void withoutItsJudgeAWriteWaitsAndOthersGoOn(String signal) throws Exception {
    write(TASKS, "host\n");
    RunningCommand run =
        startConfined(
            "echo ready; read _; (echo own >%s; echo own >after) & echo own >plain; echo went on; wait"
                .formatted(TASKS));
    List<ProcessHandle> tree = run.awaitOutput("ready").handle().descendants().toList();
    asRoot("kill", "-STOP", "" + run.supervisor().pid());
    run.type("\n").awaitOutput("went on");
    confined("mkdir a && mv a b && ln -s b c").ok();
    assertThat(path("after")).doesNotExist();

    asRoot("kill", "-" + signal, "" + run.supervisor().pid());
    assertThat(run.finish().status()).isEqualTo(signal.equals("CONT") ? 0 : 137);
    Processes.awaitEnd(tree);
    assertThat(read(TASKS)).isEqualTo("host\n");
  }

  @Test
  void tooManyOrTooLargeStagedFilesFailAndDoNotLand() throws Exception {
    write(
        "limits.py",
        """
        import os
        os.mkdir(".vscode")
        kept = []
        try:
            with open(".vscode/tasks.json", "wb") as large: large.truncate((64 << 20) + 1)
        except OSError as error: print(error.strerror)
        try:
            for i in range(300):
                os.makedirs(f"{i}/.vscode")
                kept.append(open(f"{i}/.vscode/tasks.json", "w"))
        except OSError as error: print(error.strerror)
        for i in range(len(kept)): os.unlink(f"{i}/.vscode/tasks.json")
        open("plain", "w").close()
        """);
    assertThat(unconfined("mkdir ~/control && cd ~/control && python3 ../project/limits.py").ok())
        .isEmpty();
    assertThat(path("~/control/" + TASKS)).exists();
    assertThat(confined("python3 limits.py").ok().lines())
        .containsExactly("File too large", "Too many open files in system");
    assertThat(unconfined("find . -name tasks.json").ok()).isEmpty();
  }
}
