package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import dev.berm.state.ShownNotices;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What the landlock backend has to do by itself, having no namespaces. */
class LandlockTest extends BackendFixture {
  @Override
  String backend() {
    return "landlock";
  }

  /** On this kernel, on one like Ubuntu 24.04's, and in a container on one like Debian 12's. */
  @Test
  void whatIsTheSandboxsOwnWorksAndTheHostsIsRefused() throws Exception {
    String program = python("beside.py");
    write(base + "/data/file", "");
    start(List.of("/bin/sh", "-c", program + " host >arguments"));
    RunningCommand.until(
        "the host's side is set up",
        () -> Files.exists(path("arguments")) && read("arguments").contains("ready"));
    String script = program + " " + base + "/data " + read("arguments");
    CommandResult control = unconfined(script);
    assertThat(control.err()).as("the control").isEmpty();
    List<String> own = control.ok().lines().filter(name -> name.startsWith("own-")).toList();
    assertThat(own).hasSize(10);

    Map<Integer, String> kernels = Map.of(4, "user-namespaces", 2, "pidfd-getfd");
    for (int abi : List.of(0, 4, 2)) {
      wrapper.clear();
      if (abi > 0) {
        without(kernels.get(abi));
        without("once-landlock-" + (abi + 1));
      }
      unconfined("rm -f ~/.local/state/berm/projects/v1/*/" + ShownNotices.FILE).ok();
      CommandResult run = confined(script, "--read", base + "/data");
      assertThat(run.ok().lines()).as("with %s: %s", wrapper, run).isEqualTo(own);
      assertThat(run.err()).contains("allow it with --host-port");
      wrapper.clear();
      assertThat(events("plan").getFirst().get("walls").toString())
          .contains("Landlock ABI " + (abi > 0 ? abi + "," : ""));
    }
  }

  @Test
  void denialsHoldBeneathAReadGrantAndAreNamedBeneathAWritableOne() throws Exception {
    for (String file : List.of("~/data/open", "~/data/deep/shut", "~/.ssh/id", "key.pem", ".env")) {
      write(file, file + "\n");
    }
    String script = "cat ~/data/open ~/data/deep/shut " + home + "/.ssh/id; ls ~/data/deep";
    assertThat(unconfined(script).ok().lines()).hasSize(4);
    String[] options = {"--read", home + "/data", "--hide", "~/data/deep/shut", "--hide", "*.pem"};
    CommandResult run = confined(script, options);
    assertThat(run.ok()).isEqualTo("~/data/open\nshut");
    assertThat(run.err())
        .contains("is not enforced there", "--hide '*.pem'", path(".env").toString());
    assertThat(events("plan").getFirst().get("files").toString())
        .contains("data/deep/shut")
        .doesNotContain("key.pem");

    String state = home + "/.local/state/berm/runs";
    run = confined("cat ~/data/open " + home + "/.ssh/id; ls " + state, "--read", "~", "--trace");
    assertThat(run.failsWith("/.ssh/id: Permission denied", "runs': Permission denied").out())
        .isEqualTo("~/data/open\n");
    assertThat(berm("log", "--all").ok()).containsPattern("/.ssh/id.*credentials are hidden");
  }

  @Test
  void whatCannotBeGuardedStopsTheRun() throws Exception {
    write("~/.cargo/credentials.toml", "made up");
    confined("touch ran", "--write", "~/.cargo").isRefused("cannot hide", "credentials.toml");
    confined("touch ran", "--write", "~/.local").isRefused("Berm's own settings and records");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void javaGlibcAndPythonFindTheGatewayAndTheirOwnFolders() throws Exception {
    https(this::echo);
    policy("[network]\nallow = [\"allowed.test\", \"elsewhere.test\"]\n", TOKEN);
    write(
        "Get.java",
        """
        import java.nio.file.*;
        class Get {
          public static void main(String[] a) throws Exception {
            Files.createTempFile("a", "b");
            Files.createFile(Path.of(System.getProperty("user.home"), "made"));
            new java.net.URL("https://allowed.test/java").openStream().transferTo(System.out);
          }
        }
        """);
    String script =
        "getent ahostsv4 elsewhere.test && ! getent hosts unlisted.test && java Get.java && test -e ~/made"
            + " && python3 -c 'import multiprocessing; multiprocessing.Lock()'";
    assertThat(confined(script, "--write", "/dev/shm").ok())
        .startsWith("198.18.")
        .endsWith("GET /java");
  }

  @Test
  void theTreeEndsWithItsFirstProcessAndNothingElseDoes() throws Exception {
    RunningCommand bystander = start(List.of("/bin/sleep", "900"));
    for (String signal : List.of("KILL", "STOP")) {
      String script = "setsid sh -c 'sleep 900; : " + base + "' & kill -" + signal + " $PPID; wait";
      confined(script).exits(137);
      assertThat(processes()).isEmpty();
    }
    confined("setsid sleep 900 & wait", "--timeout", "0.3s").exits(124);
    assertThat(bystander.handle().isAlive()).isTrue();
  }

  @Test
  void aLiveCommandGetsATerminalAndCannotSteerItsRun() throws Exception {
    closing(() -> berm("down", "box"));
    berm("up", "box").ok();
    TmuxSession session = closing(new TmuxSession(this));
    session.enter("berm exec box -- sh -c 'stty size </dev/tty'").awaitLine("30 100");

    String sockets = unconfined("find ~/.local/state/berm -type s").ok();
    write(
        "knock.py",
        """
        import os, socket, sys
        for path in sys.argv[1:]:
            os.chdir(os.path.dirname(path))
            print(socket.socket(socket.AF_UNIX).connect_ex(os.path.basename(path)))
        """);
    String script = "python3 knock.py " + sockets.replace('\n', ' ');
    assertThat(unconfined(script).ok().lines()).isNotEmpty().containsOnly("0");
    assertThat(berm("exec", "box", "--", "sh", "-c", script).ok().lines()).containsOnly("111");
  }
}
