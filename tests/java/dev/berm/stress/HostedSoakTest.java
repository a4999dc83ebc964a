package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Three keys pause, snapshot, fork and resume at random, and berm serve is killed again and again.
 * -Dberm.soak says how often, and -Dberm.seed chooses the work. The model is in hosted_soak.js.
 */
@OneUser(User.ROOT)
class HostedSoakTest extends KernelFixture {
  private static final int ROUNDS = Integer.getInteger("berm.soak", 4);
  private static final int SEED = Integer.getInteger("berm.seed", 1);

  /** With PR_SET_CHILD_SUBREAPER, it ends only once every process that its command began has. */
  private static final String SUBREAPER =
      """
      import contextlib, ctypes, os, sys
      assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0
      command = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:])
      with contextlib.suppress(ChildProcessError):
          while True:
              pid, status = os.wait()
              if pid == command:
                  result = os.waitstatus_to_exitcode(status)
      sys.exit(result)
      """;

  private String copy(String script) throws Exception {
    return write("~/" + script, Files.readString(Path.of("tests/fixtures/js", script))).toString();
  }

  @Test
  void nothingStoredIsLostOrSeenByAnotherKeyAndNothingIsLeftOver() throws Exception {
    env.put("TMPDIR", makeFolder(base.resolve("tmp")).toString());
    copy("home_model.js");
    List<String> command = new ArrayList<>(List.of("/usr/bin/python3", "-c", SUBREAPER, "node"));
    command.addAll(List.of(copy("hosted_soak.js"), TOOLS.resolve("agents").toString(), BERM));
    command.addAll(List.of("" + SEED, "" + ROUNDS));
    for (String name : List.of("first", "second", "third")) {
      command.add(berm("keys", "add", name).ok());
    }
    Path mounts = Path.of("/proc/self/mountinfo");
    String mounted = Files.readString(mounts);

    RunningCommand soak = start(command);
    for (int round = 1; round <= ROUNDS; round++) {
      soak.awaitOutput("round " + round + " ");
    }
    CommandResult result = soak.finish();

    List<String> lines = result.ok().lines().toList();
    System.out.println(user + ", seed " + SEED + ": " + lines.getLast());
    assertThat(result.err().lines()).allMatch(line -> line.startsWith("berm: serving"));
    assertThat(lines.getLast()).contains("pause", "resume", "snapshot", "fork", "interrupted");
    assertThat(Files.readString(mounts)).isEqualTo(mounted);
    assertThat(unconfined("find /sys/fs/cgroup -name 'berm-*'").out())
        .doesNotContain(
            lines.stream().map(line -> line.replaceAll(".* server (.*)", "/berm-$1-")).toList());
    assertThat(unconfined("find ~/.local/state/berm/hosted/stored -mindepth 4").ok()).isEmpty();

    // Logs stay until they are pruned, and their index until a server starts after that.
    berm("prune", "--all", "--older-than", "0").ok();
    RunningCommand last = startBerm("serve", "--listen", "127.0.0.1:0").awaitOutput("E2B_API_URL");
    last.handle().destroy();
    last.finish().ok();
    assertThat(unconfined("find " + base + " ! -type d -printf '%f\\n'").ok().lines())
        .containsExactlyInAnyOrder("hosted_soak.js", "home_model.js", "keys.json", "audit-key.v1");
    assertThat(
            unconfined("cd ~/.local/state/berm && find $TMPDIR runs projects/v1/*/* -mindepth 1")
                .ok())
        .isEmpty();
  }
}
