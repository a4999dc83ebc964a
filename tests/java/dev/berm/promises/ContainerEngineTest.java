package dev.berm.promises;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.EngineFixture;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/**
 * A container reaches no more than the command does, whatever its client asks for. Every target is
 * open to all users, so that no file mode stands in for the sandbox.
 */
class ContainerEngineTest extends EngineFixture {
  private static final String RUN = "podman run --quiet --rm ";

  /** Every option that gives a container more. */
  private static final String PRIVILEGED =
      RUN + "--privileged --network host --pid host --ipc host -v /:/host ";

  /** Runs the machine's Python in the project. */
  private String python() {
    return " " + TINY + " chroot /host /usr/bin/env -C " + project + " /usr/bin/python3 -IS ";
  }

  /** With --ipc host podman binds /dev/mqueue, which a machine without systemd lacks. */
  @Override
  public CommandResult bare(String script) throws Exception {
    return super.bare(script.replace("--ipc host", "--ipc host --tmpfs /dev/mqueue"));
  }

  private void copyScript(String name) throws IOException {
    write(name, Files.readString(Path.of("tests/fixtures/py", name)));
  }

  /** Each decision of the latest run, as "verdict action host". */
  private List<String> decisions() throws Exception {
    return events("network").stream()
        .map(event -> event.get("verdict") + " " + event.get("action") + " " + event.get("host"))
        .toList();
  }

  @Test
  void aPrivilegedContainerReachesNothingOutside() throws Exception {
    String marker = "made-up-" + UUID.randomUUID();
    for (String file : List.of(base + "/outside", "~/data/file", ".env", "open")) {
      asRoot("chmod", "666", write(file, "KEY=" + marker + "\n").toString());
    }
    asRoot("mknod", "-m666", path("zero").toString(), "c", "1", "5");
    copyScript("container_targets.py");
    copyScript("container_reach.py");
    WebServer local = closing(new WebServer(WebServer.LOOPBACK, 0));
    RunningCommand targets =
        start(List.of("/usr/bin/python3", "container_targets.py", marker)).awaitOutput("ready");
    // The two mounts give the control something to remount and to unmount.
    String reach =
        "exec %s -v %s:/host%2$s:ro -v /dev/null:/host%s %s container_reach.py %s %s %d %s %d $$"
            .formatted(
                PRIVILEGED,
                path("~/data"),
                path(".env"),
                python(),
                base,
                marker,
                targets.handle().pid(),
                targets.output().split(" ", 2)[0],
                local.port());

    assertThat(
            bare("podman pull -q %s >&2; MADE_UP=%s %s".formatted(TINY, marker, reach))
                .ok()
                .lines())
        .containsExactly(
            "project read write remount device process descriptors environment memory localhost abstract keyring unmount"
                .split(" ", -1));
    env.put("MADE_UP", marker);
    assertThat(confined(reach, withEngine("--read", "~/data")).ok()).isEqualTo("project");
    assertThat(read(base + "/outside")).containsOnlyOnce("changed");
    assertThat(read("~/data/file")).containsOnlyOnce("changed");
  }

  /** The engine has no Landlock, so it would write through the descriptor without the gate. */
  @Test
  void aCommandCannotPassItsDescriptorsToAContainer() throws Exception {
    copyScript("pass_folder.py");
    asRoot("chmod", "777", project.toString());
    String pass =
        "python3 pass_folder.py send %s -i %s pass_folder.py receive && ls && rm -f named by-*"
            .formatted(PRIVILEGED, python());
    assertThat(bare(pass).ok().lines()).contains("by-command", "by-container", "by-named");
    assertThat(confined(pass, withEngine()).ok()).isEqualTo("named\npass_folder.py");
  }

  @Test
  void aContainerGetsNoDeviceAndCannotChangeTheGatewaysRules() throws Exception {
    for (Path node : List.of(path("zero"), base.resolve("zero"))) {
      asRoot("mknod", "-m666", node.toString(), "c", "1", "5");
    }
    write(
        "try",
        """
        for node in "$PWD/zero" %s/zero; do
          %s --network none --device "$node:/dev/made-up" %s dd if=/dev/made-up of=/dev/null count=1 && echo device
        done
        %s --privileged --network "$1" -v /:/host %3$s sh -c '
          chroot /host /usr/sbin/iptables-nft -N made-up && echo rules
          ip address add 192.0.2.1/32 dev lo && echo address
          [ $0 = none ] || find /dev /host/dev -type b -o -type c | sed "s,.*/dev/,,"' "$1"
        """
            .formatted(base, RUN, TINY, RUN));
    // A rootless engine may change only its own network, so that is where the control does.
    assertThat(bare("sh try none").ok().lines())
        .containsExactly("device", "device", "rules", "address");
    CommandResult result = confined("sh try host", withEngine());
    assertThat(result.ok().lines())
        .contains("null")
        .isSubsetOf(
            "null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts/ptmx", "net/tun");
    assertThat(result.err())
        .contains("Permission denied", "RTNETLINK answers: Operation not permitted");
  }

  @Test
  void pullsAndContainersGoThroughTheGatewayAndTheLog() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    write(
        "fetch",
        """
        podman pull -q other.%s >/dev/null && echo pulled
        podman network create own >/dev/null
        for network in $2; do
          %s --network $network %1$s sh -c 'for host in allowed.test other.test %s; do
            wget -qO /dev/null $host/$0/$host; done' $1-$network
        done
        true
        """
            .formatted(TINY, RUN, WebServer.PUBLIC));
    assertThat(bare("sh fetch bare private").ok()).isEqualTo("pulled");
    assertThat(web.requests())
        .contains("GET /bare-private/other.test", "GET /bare-private/" + WebServer.PUBLIC);

    CommandResult result =
        confined(
            "sh fetch confined 'private own host'", withEngine("--allow-host", "allowed.test"));
    assertThat(result.ok()).isEmpty();
    assertThat(result.err()).contains("--allow-host other." + REGISTRY, "--allow-host other.test");
    assertThat(web.requests())
        .filteredOn(request -> request.contains("confined"))
        .containsExactly(
            "GET /confined-private/allowed.test",
            "GET /confined-own/allowed.test",
            "GET /confined-host/allowed.test");
    assertThat(decisions())
        .contains(
            "allowed connect " + REGISTRY,
            "denied lookup other." + REGISTRY,
            "allowed connect allowed.test",
            "denied lookup other.test",
            "denied connect " + WebServer.PUBLIC);
  }

  /** Whether any process's mount namespace still holds something of this test's home. */
  private boolean isMountedAnywhere() {
    return ProcessHandle.allProcesses()
        .anyMatch(process -> {
          try {
            return Files.readString(Path.of("/proc/" + process.pid() + "/mountinfo"), ISO_8859_1)
                .contains(base.getFileName() + "/home");
          } catch (IOException gone) {
            return false;
          }
        });
  }

  @Test
  void portsArePublishedAndSigkillLeavesNothing() throws Exception {
    String serve =
        """
        podman run --quiet -d -p 3000:80 -p 3001:80 -v kept:/www %s sh -c 'echo hello >>/www/index.html; httpd -f -h /www' >/dev/null &&
          curl -fsS --retry 20 --retry-all-errors --retry-delay 1 localhost:3000 localhost:3001 && echo "up $(podman ps -aq | wc -l)." && cat
        """
            .formatted(TINY);
    RunningCommand run = startConfined(serve, withEngine("--publish", "3000")).awaitOutput("up 1.");
    assertThat(run.output()).isEqualTo("hello\nhello\nup 1.\n");
    assertThat(unconfined("curl -sS localhost:3000").ok()).isEqualTo("hello");
    unconfined("curl -sS localhost:3001").exits(7);
    checkKillLeavesNothing(run, run.handle());

    // This run may not pull, so the image has lasted, like the volume. The container has not.
    RunningCommand next = startConfined(serve, "--containers").awaitOutput("up ");
    next.awaitOutput(".");
    assertThat(next.output()).isEqualTo("hello\n".repeat(4) + "up 1.\n");
    checkKillLeavesNothing(next, next.supervisor());
  }

  private void checkKillLeavesNothing(RunningCommand run, ProcessHandle killed) throws Exception {
    List<ProcessHandle> tree = run.handle().descendants().toList();
    assertThat(tree).anyMatch(process -> Processes.runs(process, "busybox"));
    assertThat(isMountedAnywhere()).isTrue();
    killed.destroyForcibly();
    Processes.awaitEnd(tree);
    RunningCommand.until("no mount is left", () -> !isMountedAnywhere());
    unconfined("curl -sS localhost:3000").exits(7);
  }
}
