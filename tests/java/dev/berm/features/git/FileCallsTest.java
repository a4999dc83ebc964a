package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** File calls that the write gate makes do what they do unconfined. */
class FileCallsTest extends KernelFixture {
  private static final String SEED = System.getProperty("berm.seed", "1");
  private static final String RANDOM = TOOLS + "/random-calls " + SEED + " ";
  private static final String SIGNALLED = TOOLS + "/signalled-calls ";

  @BeforeEach
  void copyCases() throws Exception {
    write("cases.py", Files.readString(Path.of("tests/fixtures/py/file_calls.py")));
  }

  private RunningCommand startInside(String script, String options) throws Exception {
    return startConfined(script, ("--read " + TOOLS + " " + options).strip().split(" "));
  }

  /** Root has no capabilities inside. The control runs on the same simulated kernel. */
  private void assertAlike(String folder, String script, String options) throws Exception {
    String plain = user == User.ROOT ? "setpriv --bounding-set=-all --inh-caps=-all " : "";
    plain += String.join(" ", wrapper) + " ";
    String work = "made=$(mktemp -d -p %s) && cd $made && %s";
    List<String> control =
        unconfined(plain + "sh -c '" + work.formatted(base, script) + "'").ok().lines().toList();
    List<String> inside =
        startInside(work.formatted(folder, script), options).finish().ok().lines().toList();
    assertThat(control).isNotEmpty();
    for (int i = 0; i < Math.min(control.size(), inside.size()); i++) {
      assertThat(inside.get(i)).as("line %d, with seed %s", i + 1, SEED).isEqualTo(control.get(i));
    }
    assertThat(inside).hasSameSizeAs(control);
  }

  private String everything(int rounds) {
    return RANDOM + rounds + " && python3 " + path("cases.py");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "--backend landlock", "--trace"})
  void inTheProject(String options) throws Exception {
    assertAlike("$PWD", everything(options.isEmpty() ? 60 : 15), options);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "--backend landlock"})
  void inTheSandboxsOwnFolders(String options) throws Exception {
    for (String folder : List.of("$HOME", "${TMPDIR-/tmp}")) {
      assertAlike(folder, RANDOM + 20, options);
    }
  }

  /** Landlock covers truncation from ABI 3, and until then openat2 is refused. */
  @ParameterizedTest
  @ValueSource(strings = {"", "--backend landlock"})
  void onAKernelLikeDebian12s(String options) throws Exception {
    without("killable-wait");
    without("once-landlock-3");
    assertAlike("$PWD", "WITHOUT_OPENAT2=1 " + RANDOM + 25, options);
    String gated = "mkdir .vscode && echo own >.vscode/tasks.json";
    assertThat(startInside(gated, options).finish().err()).contains("berm apply --protected");
    wrapper.clear();
    assertThat(events("plan").getFirst().get("walls").toString()).contains("Landlock ABI 2,");
  }

  /** The gate also makes each rename and link across folders, which Landlock ABI 1 forbids. */
  @ParameterizedTest
  @ValueSource(strings = {"", "--backend landlock"})
  void onAKernelLikeUbuntu2204s(String options) throws Exception {
    without("after-5.15");
    for (String folder : List.of("$PWD", "${TMPDIR-/tmp}")) {
      assertAlike(folder, "WITHOUT_OPENAT2=1 " + RANDOM + 10, options);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "--trace"})
  void aSignalRestartsACallOrLeavesItUnmade(String options) throws Exception {
    String script = SIGNALLED + "restart 100 && " + SIGNALLED + "interrupt 100";
    List<String> counts = startInside(script, options).finish().ok().lines().toList();
    assertThat(counts).hasSize(2).noneMatch(line -> line.startsWith("0 "));
  }

  /** The judge is stopped, so the signal is sure to come while the gate has the call. */
  @Test
  void aCallThatASignalRestartsIsNotMadeTwiceWithoutKillableWaits() throws Exception {
    without("killable-wait");
    write(
        "restart.py",
        """
        import os, signal, sys
        signal.signal(signal.SIGUSR1, lambda *_: None)
        signal.siginterrupt(signal.SIGUSR1, False)
        woken, wake = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(wake)
        print("ready", flush=True)
        sys.stdin.readline()
        parent = os.getpid()
        if os.fork() == 0:
            os.set_blocking(woken, True)
            for i in range(20):
                os.mkdir(f"meanwhile-{i}")
                os.kill(parent, signal.SIGUSR1)
                os.read(woken, 1)
            print("signalled", flush=True)
            os._exit(0)
        os.symlink("text", "link")
        """);
    RunningCommand run = startInside("python3 restart.py", "").awaitOutput("ready");
    asRoot("kill", "-STOP", "" + run.supervisor().pid());
    run.type("\n").awaitOutput("signalled");
    asRoot("kill", "-CONT", "" + run.supervisor().pid());
    run.finish().ok();
    assertThat(path("link")).isSymbolicLink();
  }
}
