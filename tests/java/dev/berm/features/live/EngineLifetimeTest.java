package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.EngineFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** When the container engine starts and ends, in each kind of sandbox. */
@OneUser
class EngineLifetimeTest extends EngineFixture {
  private static final String RUN = "podman run --quiet --network none -v \"$PWD:/work\" -w /work ";
  private static final String PING = "curl -sS --unix-socket ${DOCKER_HOST#unix://} engine/_ping";

  /** Starts a container that writes the file "stopped" a moment after SIGTERM. */
  private static final String SERVE =
      RUN
          + "-d "
          + TINY
          + " sh -c 'trap \"sleep 0.2; echo cleanly >stopped; exit\" TERM; : >up; sleep 600 & wait' >/dev/null"
          + " && until [ -e up ]; do sleep 0.05; done";

  private List<String> engineEvents() throws Exception {
    return events("engine").stream()
        .map(event -> event.get("action") + (event.containsKey("error") ? " early" : ""))
        .toList();
  }

  @Test
  void theEngineStartsAgainAfterACommandHasKilledItsFileServer() throws Exception {
    String script =
        """
        set -e
        %1$s --fail; echo
        kill -9 $(ps -o ppid= -C berm-fuse)
        while ps -C podman >/dev/null; do sleep 0.05; done
        until %1$s 2>/dev/null | grep -x OK; do sleep 0.05; done
        %2$s
        kill -TERM -1 # as a timeout does
        """
            .formatted(PING, SERVE);
    CommandResult result = confined(script, withEngine("--timeout", "60s"));
    assertThat(result.ok()).isEqualTo("OK\nOK");
    assertThat(result.err()).containsOnlyOnce("the container engine has ended, as its file server");
    assertThat(read("stopped")).isEqualTo("cleanly\n");
    assertThat(engineEvents()).containsExactly("start", "end early", "start", "end");
  }

  @Test
  void theClientAndTheUserLearnWhyTheEngineFailed() throws Exception {
    Path tools = makeFolder(base.resolve("tools/bin"));
    Files.writeString(tools.resolve("podman"), "#!/bin/sh\necho 'no such driver' >&2; exit 3\n");
    asRoot("chmod", "755", tools + "/podman");
    env.put("PATH", tools + ":/usr/bin:/bin");
    confined("true", "--containers", "--read", tools.toString()).ok();
    assertThat(engineEvents()).isEmpty();

    CommandResult result = confined(PING, "--containers", "--read", tools.toString());
    assertThat(List.of(result.ok(), result.err()))
        .allSatisfy(
            text -> assertThat(text).contains("podman exited with status 3", "no such driver"));
  }

  @Test
  void aLiveSandboxKeepsItsContainersBetweenCommandsAndHoldsTheirWrites() throws Exception {
    berm(Stream.concat(Stream.of("up", "box"), Stream.of(withEngine("--review")))
            .toArray(String[]::new))
        .ok();
    closing(() -> berm("down", "box"));
    berm("exec", "box", "--", "sh", "-c", SERVE).ok();
    assertThat(berm("exec", "box", "--", "podman", "ps", "--quiet").ok()).hasLineCount(1);
    berm("down", "box").ok();
    assertThat(engineEvents()).containsExactly("start", "end");
    assertThat(path("stopped")).doesNotExist();
    berm("apply").ok();
    assertThat(read("stopped")).isEqualTo("cleanly\n");
  }

  @Test
  void aWorkTreesRunEndsWhileAContainerKeepsWriting() throws Exception {
    write("tracked", "");
    commitAll();
    String script =
        RUN
            + "-d "
            + TINY
            + " sh -c 'while :; do echo >>log; sleep 0.01; done' >/dev/null"
            + " && until [ -e log ]; do sleep 0.05; done && pwd && cat";
    RunningCommand run = startConfined(script, withEngine("--worktree", "w")).awaitOutput("\n");
    List<ProcessHandle> tree = run.handle().descendants().toList();
    assertThat(Path.of(run.finish().ok(), "log")).isNotEmptyFile();
    assertThat(path("log")).doesNotExist();
    Processes.awaitEnd(tree);
  }
}
