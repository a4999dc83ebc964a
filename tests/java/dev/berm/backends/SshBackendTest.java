package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What is the ssh backend's own: the login, the guest program, and a connection that fails. */
@OneUser
class SshBackendTest extends BackendFixture {
  private RemoteAccount remote;
  private String target = "box";

  @Override
  String backend() {
    return "ssh";
  }

  @Override
  List<String> options() {
    return List.of("--backend", "ssh", "--target=" + target);
  }

  @BeforeEach
  void startRemote() throws Exception {
    remote = RemoteAccount.start(this);
  }

  private void configure(String lines) throws IOException {
    write("~/.ssh/config", lines + "\n" + read("~/.ssh/config"));
  }

  private Path guest() throws IOException {
    try (Stream<Path> files = Files.list(remote.folder())) {
      return files.filter(file -> file.toString().contains("/guest-")).findFirst().orElseThrow();
    }
  }

  private static ProcessHandle ssh(RunningCommand run) {
    return run.handle()
        .descendants()
        .filter(process -> process.info().command().orElse("").equals("/usr/bin/ssh"))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void theSandboxGetsNothingOfTheAccountAndTheAccountNothingOfTheUser() throws Exception {
    env.put("SSH_AUTH_SOCK", base + "/agent");
    start(List.of("/usr/bin/ssh-agent", "-D", "-a", base + "/agent")).awaitOutput("SSH_AUTH_SOCK");
    configure("ForwardAgent yes\nRemoteForward 8124 127.0.0.1:1");
    // The login runs this, as it would a start-up file, and may print anything.
    remote.replace(
        "sh",
        "printf welcome; echo ${SSH_AUTH_SOCK:+agent} $(ss -Hltn sport 8124 | wc -l) >~/forwarded; exec /bin/sh \"$@\"");
    String script =
        "for path in %s /etc/ssh/sshd_config /etc/shells /usr/include; do ! test -r $path || echo $path; done"
            .formatted(remote.home());
    assertThat(unconfined("ssh box sh -c \"'" + script.replace("$", "\\$") + "'\"").ok().lines())
        .as("the control")
        .hasSize(4);
    assertThat(read(remote.home() + "/forwarded")).matches("agent [12]\n");

    String rest =
        """
        ; echo $PWD $(id -u); ls /sys/class/net 2>/dev/null; ! touch /usr/new /new /.berm/path/berm 2>/dev/null
        curl -sS other.test >/dev/null 2>&1; until grep -o other.test $BERM_REFUSALS; do sleep 0.05; done | uniq
        """;
    assertThat(confined(script + rest, "--hide", "/etc/shells", "--hide", "/usr/include").ok())
        .isEqualTo(project + " " + user.id + "\nother.test");
    assertThat(read(remote.home() + "/forwarded")).isEqualTo("0\n");
    assertThat(Files.getAttribute(guest(), "unix:uid")).isEqualTo(RemoteAccount.ID);
  }

  @Test
  void anSshThatASandboxCouldHaveWrittenIsNotRun() throws Exception {
    String planted = "#!/bin/sh\ntouch " + home + "/ran\nexit 1\n";
    write("bin/ssh", planted);
    env.put("PATH", path("bin") + ":" + env.get("PATH"));
    confined("true").ok();
    write("~/tools/ssh", planted);
    env.put("PATH", path("~/tools") + ":" + env.get("PATH"));
    confined("true", "--write", "~/tools").ok();
    assertThat(path("~/ran")).doesNotExist();
    confined("true").isRefused("cannot start berm-guest");
    assertThat(path("~/ran")).as("the control").exists();
  }

  @Test
  void rootThereCannotChangeTheKernelOrTheDevices() throws Exception {
    target = "root@box";
    String script =
        "test -w /proc/sys/kernel/core_pattern && echo kernel; test -w /usr && echo system; head -c1 /proc/timer_list >/dev/null && echo timers; touch /dev/null && echo device; true";
    assertThat(unconfined("ssh root@box '" + script + "'").ok().lines()).hasSize(4);
    assertThat(confined(script).ok()).isEmpty();
  }

  @Test
  void theGuestIsCachedAndADamagedOneIsSentAgain() throws Exception {
    confined("true").ok();
    Object inode = Files.getAttribute(guest(), "unix:ino");
    berm("run", "no-such-program").exits(127).failsWith("not found on the remote machine");
    assertThat(Files.getAttribute(guest(), "unix:ino")).isEqualTo(inode);
    RunningCommand.until("the guest has exited", () -> remote.processes().isEmpty());
    Files.writeString(guest(), "#!/bin/sh\n");
    remote.replace("head", "echo No space left on device >&2; exit 1");
    confined("true").isRefused("No space left", "cannot store berm-guest");
    Files.delete(remote.home().resolve("bin/head"));
    confined("true").ok();
    assertThat(guest()).hasSameBinaryContentAs(TOOLS.resolve("lib/berm/berm-guest"));
  }

  /** The copy is one tree there, in which the project lies inside the private home. */
  @Test
  void aFolderAboveTheProjectCannotBeRenamed() throws Exception {
    folder = makeFolder(home.resolve("src/project"));
    unconfined("echo mine >file; mv ~/src ~/moved && mv ~/moved ~/src").ok();
    confined("mv ~/src ~/moved").failsWith("busy");
    assertThat(unconfined("cat file").ok()).isEqualTo("mine");
  }

  @Test
  void aBadTargetOrAnUnfitMachineIsRefusedWithTheRemedy() throws Exception {
    for (String bad : List.of("-V", "two words", "me@-V")) {
      target = bad;
      confined("true").isRefused("--target", "USER@HOST");
    }
    target = "box";
    remote.replace("uname", "echo FreeBSD amd64");
    confined("true").isRefused("FreeBSD", "Linux on x86-64 or ARM64");
    Files.delete(remote.home().resolve("bin/uname"));
    remote.replace(
        "sh",
        "exec unshare -r /bin/sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec /bin/sh \"$@\"' sh \"$@\"");
    confined("touch ran").isRefused("cannot make the namespaces", "user namespaces");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void promptsWorkAtATerminalAndFailWithoutOne() throws Exception {
    Files.delete(path("~/.ssh/known_hosts"));
    configure("PubkeyAuthentication no");
    wrapper.addAll(List.of("/usr/bin/setsid", "--wait"));
    confined("true").isRefused("Host key verification failed", "no terminal", "ssh box true");

    TmuxSession session = closing(new TmuxSession(this));
    String run = "berm run " + String.join(" ", options()) + " sh -c 'echo there; read line'";
    session.enter(run).awaitLine(".*continue connecting.*").enter("yes");
    session.awaitLine(".*password:.*");
    List<ProcessHandle> asking =
        session.processes().stream().filter(process -> Processes.runs(process, "ssh")).toList();
    session.press("C-c");
    Processes.awaitEnd(asking);
    session.enter("").awaitPrompt().enter("clear; echo again").awaitLine("again").enter(run);
    session.awaitLine(".*password:.*").enter(RemoteAccount.PASSWORD).awaitLine("there");
    assertThat(session.enter("").status()).isZero();
    confined("true").isRefused("Permission denied", "no terminal");
  }

  @Test
  void aDroppedConnectionIsAnErrorAndTheWorkComesBack() throws Exception {
    RunningCommand run =
        startConfined("echo work >made; sleep 900 & echo up; wait").awaitOutput("up");
    RunningCommand.until(
        "it runs there",
        () -> remote.processes().stream().anyMatch(process -> Processes.runs(process, "sleep")));
    List<ProcessHandle> there = remote.processes();
    ssh(run).destroyForcibly();
    run.finish().isRefused("from box", "berm fetch");
    Processes.awaitEnd(there);
    berm("fetch").ok();
    berm("apply").ok();
    assertThat(read("made")).isEqualTo("work\n");
  }

  @Test
  void aSilentConnectionLeavesNothingRunningAfterTheTimeout() throws Exception {
    RunningCommand run = startConfined("echo up; sleep 900", "--timeout", "3s").awaitOutput("up");
    List<ProcessHandle> there = remote.processes();
    assertThat(there).isNotEmpty();
    // With Berm stopped too, nothing on this side can close the connection.
    String both = ssh(run).pid() + " " + run.supervisor().pid();
    unconfined("kill -STOP " + both).ok();
    Processes.awaitEnd(there);
    unconfined("kill -CONT " + run.supervisor().pid()).ok();
    run.finish().isRefused("has not answered for 5 seconds");
  }
}
