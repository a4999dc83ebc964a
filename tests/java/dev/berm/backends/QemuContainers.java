package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.EngineFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TestMachine;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The container engine in a machine. Each start boots one, so only scripts/test-vm runs this. */
@OneUser(always = true)
public class QemuContainers extends EngineFixture {
  @BeforeEach
  void lendGuest() throws IOException {
    TestMachine.lendGuest(this, TestMachine.Kernel.LINUX_6_1);
  }

  @Test
  void aGuestWithoutPodmanStopsOnlyTheRunsThatNeedIt() throws Exception {
    String list = "~/.cache/berm/guest/v1/packages";
    Files.delete(path(list)); // as 0.1.0 left it
    confined("true", "--backend", "qemu", "--containers")
        .isRefused("any --include that you gave before, with: berm prepare --containers\n");
    assertThat(confined("echo ${DOCKER_HOST-none}", "--backend", "qemu").ok()).isEqualTo("none");
    write(list, "nodejs,podman,npm");
    confined("true", "--backend", "qemu", "--containers")
        .isRefused("again with: berm prepare --containers --include nodejs,npm\n");
  }

  @Test
  void containersKeepToThePolicyAndTheirStoreLasts() throws Exception {
    http(this::echo);
    containersReachWhatTheCommandDoes();
    aKilledRunLeavesNoProcess();
    imagesAndVolumesLastAndContainersDoNot();
    assertThat(unconfined("find ~/.local/state/berm -name disk").ok()).isNotEmpty();
    berm("prune", "--containers").ok();
    assertThat(unconfined("find ~/.local/state/berm -name disk").ok()).isEmpty();
  }

  private RunningCommand boot(String script, String... options) throws IOException {
    List<String> all =
        new ArrayList<>(List.of("--backend", "qemu", "--allow-host", "allowed.test"));
    all.addAll(List.of(options));
    return startConfined(script, withEngine(all.toArray(String[]::new)));
  }

  private void containersReachWhatTheCommandDoes() throws Exception {
    write("page", "served\n");
    write(".env", SECRET + "\n");
    write("~/private", SECRET + "\n");
    write(
        "compose.yml",
        """
        services:
          web:
            image: registry.test/tiny
            command: sh -c 'httpd -h /site; trap "echo stopped >/kept/last; exit" TERM; sleep 900 & wait'
            volumes: [".:/site", "kept:/kept"]
            ports: ["80:80", "8123:80"]
        volumes:
          kept: {name: kept}
        """);
    write(
        "user.sh",
        """
        wget -qO- web/page
        wget -qO- allowed.test/bridge && echo
        mkdir data && chown 999 data && echo first >data/file && echo second >>data/file
        echo {} >.mcp.json
        """);
    write(
        "escape.sh",
        """
        cat page .env ../private
        wget -qO- other.test/name || wget -qO- 11.22.33.44/address || echo refused
        wget -qO- allowed.test/privileged >/kept/file
        """);
    assertThat(unconfined("cat .env ../private; curl -s other.test/a 11.22.33.44/b").ok())
        .isEqualTo(SECRET + "\n" + SECRET + "\nGET /aGET /b");
    // The first request leaves a listener at port 80, which Compose then publishes.
    RunningCommand run =
        boot(
            """
            curl -s --noproxy '*' allowed.test/direct && echo
            pgrep podman || echo idle
            docker compose up -d >&2 && curl -s localhost/page
            echo published && read -r _
            docker run --rm -u 999 --network project_default -v "$PWD:/app" -w /app registry.test/tiny sh user.sh
            podman run --privileged --network host --pid host -v /:/host -v kept:/kept -w "/host$PWD" \\
              registry.test/tiny sh escape.sh
            """,
            "--publish",
            "8123");
    run.awaitOutput("idle").awaitOutput("published");
    assertThat(unconfined("curl -s 127.0.0.1:8123/page").ok()).isEqualTo("served");
    CommandResult result = run.type("\n").finish();
    assertThat(result.ok().lines())
        .as(result.err())
        .containsExactly(
            "GET /direct",
            "idle",
            "served",
            "published",
            "served",
            "GET /bridge",
            "served",
            "refused");
    assertThat(result.err()).contains(".mcp.json is held").doesNotContain(SECRET, "engine ended");
    assertThat(path(".mcp.json")).doesNotExist();
    assertThat(read("data/file")).isEqualTo("first\nsecond\n");
    assertThat(Files.getOwner(path("data/file"))).isEqualTo(Files.getOwner(project));
    assertThat(events("network"))
        .map(event -> event.get("verdict") + " " + event.get("host"))
        .contains("allowed " + REGISTRY, "denied other.test", "denied 11.22.33.44");
    berm("undo").ok();
    assertThat(path("data")).doesNotExist();
  }

  private void aKilledRunLeavesNoProcess() throws Exception {
    write("image/Dockerfile", "FROM " + TINY + "\nRUN wget -O /got allowed.test/build\n");
    RunningCommand run =
        boot(
            """
            docker run -d registry.test/tiny sleep 900 && echo running
            docker build -t built image && echo finished && sleep 900
            """);
    run.awaitOutput("running").awaitOutput("finished");
    List<ProcessHandle> tree = run.handle().descendants().toList();
    run.supervisor().destroyForcibly();
    Processes.awaitEnd(tree);
  }

  private void imagesAndVolumesLastAndContainersDoNot() throws Exception {
    String script =
        """
        docker ps -aq
        docker run --rm built sh -c 'exit 7'; echo "status $?"
        docker run --rm -v kept:/kept built sh -c 'cat /got; echo; cat /kept/file; echo; cat /kept/last'
        docker run --rm built sh -c 'for i in $(seq 300); do sleep 900 & done' 2>&1 | grep -o "can't fork"
        echo limited
        pkill -KILL catatonit
        while pgrep unshare >/dev/null; do sleep 1; done
        dd if=/dev/zero of=/dev/vdb bs=4096 seek=1 count=8 conv=fsync status=none
        docker ps 2>&1 | grep -o 'berm prune --containers'
        """;
    CommandResult result = boot(script, "--pids", "200").awaitOutput("limited").finish();
    assertThat(result.out().lines())
        .as(result.err())
        .containsExactly(
            "status 7",
            "GET /build",
            "GET /privileged",
            "stopped",
            "can't fork",
            "limited",
            "berm prune --containers");
    assertThat(result.err())
        .contains("the container engine ended", "its store is damaged", "--pids");
  }
}
