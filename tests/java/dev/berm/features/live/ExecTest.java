package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.LiveFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.Test;

/** Commands in a live sandbox, and how they are kept apart. */
class ExecTest extends LiveFixture {
  /**
   * A daemon in a session of its own, a child that ignores TERM, and a chain that keeps forking.
   */
  private static final String TREE =
      "trap '' TERM; (setsid sleep 601 &); sleep 602 & hop() { echo >>/tmp/hops; sleep 0.01; (hop &); }; hop; echo up; ";

  @Test
  void streamsFolderVariablesAndStatusesAreTheCommands() throws Exception {
    write("sub/plain", "text");
    write("~/.ssh/key", "made-up");
    up("--env", "FIXED=1");
    assertThat(startExec("cat; echo error >&2; exit 42").type("input").finish())
        .isEqualTo(new CommandResult(42, "input", "error\n"));
    exec("kill -TERM $$").exits(143);
    berm("exec", "box", "missing").exits(127).failsWith("missing: command not found");
    berm("exec", "box", "sub/plain").exits(126).failsWith("Permission denied");

    assertThat(unconfined("cat ~/.ssh/key").ok()).isEqualTo("made-up");
    exec("cat ~/.ssh/key").failsWith("No such file");
    assertThat(
            exec("grep -E 'CapEff|NoNewPrivs|Seccomp:|SigBlk' /proc/self/status; ls /proc/self/fd")
                .ok()
                .split("\\s+"))
        .containsExactly(
            "SigBlk:",
            "0".repeat(16),
            "CapEff:",
            "0".repeat(16),
            "NoNewPrivs:",
            "1",
            "Seccomp:",
            "2",
            "0",
            "1",
            "2",
            "3");

    env.putAll(Map.of("PASSED", "2", "KEPT_OUT", "3"));
    folder = path("sub");
    assertThat(
            exec("pwd; echo $FIXED $PASSED $SET $KEPT_OUT", "--env", "PASSED", "--env=SET=a=b")
                .ok())
        .isEqualTo(folder + "\n1 2 a=b");
    folder = base;
    assertThat(
            exec("mkdir a b; touch a/f; python3 -c 'import os; os.rename(\"a/f\", \"b/f\")'; pwd")
                .ok())
        .isEqualTo(project.toString());
    assertThat(
            unconfined(BERM + " exec box printf %s \"$(printf '\\377')\" '' - | od -An -tx1").ok())
        .isEqualTo("ff 2d");
    unconfined(BERM + " exec box cat <~").isRefused("a standard stream is a folder");
  }

  @Test
  void filesTakeOutputInOrderAlsoFromWhatIsLeftRunning() throws Exception {
    up();
    write(
        "job",
        "echo 1; echo 2 >/dev/stderr; echo 3; (until [ -e go ]; do sleep 0.02; done; echo 4) &");
    unconfined(BERM + " exec box sh job >~/out 2>&1").ok();
    assertThat(read("~/out")).isEqualTo("1\n2\n3\n");
    write("go", "");
    RunningCommand.until("the late line arrives", () -> read("~/out").equals("1\n2\n3\n4\n"));
  }

  @Test
  void temporaryFilesAndServersLast() throws Exception {
    up();
    exec("echo kept >/tmp/note; cd /tmp; python3 -m http.server 8123 >log 2>&1 & echo $! >pid")
        .ok();
    RunningCommand.until(
        "it serves", () -> exec("curl -s localhost:8123/note").out().equals("kept\n"));
    exec("kill $(cat /tmp/pid)").ok();
    RunningCommand.until("it ends", () -> exec("curl -s localhost:8123/note").status() != 0);
  }

  @Test
  void aTimeoutEndsOneWholeTree() throws Exception {
    up();
    exec("sleep 600 >/dev/null 2>&1 &").ok();
    RunningCommand other = startExec("echo up; cat").awaitOutput("up");

    exec(TREE + "wait", "--timeout", "1s").exits(124).failsWith("timeout of 1s");

    assertOnlyTheBystanderIsLeft();
    assertThat(other.type("alive").finish().ok()).isEqualTo("up\nalive");
    assertThat(events("result")).anyMatch(event -> Objects.equals(event.get("timed_out"), true));
    exec("true", "--timeout", "soon").isRefused("--timeout");
  }

  private void assertOnlyTheBystanderIsLeft() throws Exception {
    assertThat(sleeping()).containsExactly("600");
    assertThat(exec("test -s /tmp/hops && rm /tmp/hops; sleep 0.2; ls /tmp").ok()).isEmpty();
  }

  @Test
  void aKilledClientOrAKilledReaperEndsOneWholeTree() throws Exception {
    up();
    exec("sleep 600 >/dev/null 2>&1 &").ok();
    RunningCommand client = startExec(TREE + "trap - TERM; wait").awaitOutput("up");
    RunningCommand.until("all have started", () -> sleeping().containsAll(List.of("601", "602")));

    client.close();
    client.finish(); // the tree holds the client's output until it has gone
    assertOnlyTheBystanderIsLeft();

    exec(TREE + "kill -STOP $PPID; kill -KILL $PPID; wait").exits(137);
    assertOnlyTheBystanderIsLeft();
  }

  @Test
  void signalsToTheClientReachTheCommand() throws Exception {
    wrapper.addAll(
        List.of("/usr/bin/env", "--ignore-signal=INT,QUIT")); // as in a script's "berm up &"
    up();
    wrapper.addAll(List.of("/usr/bin/env", "--default-signal"));
    for (String name : List.of("TERM", "INT", "HUP", "QUIT", "USR1", "USR2")) {
      RunningCommand client =
          startExec("trap 'echo trap; exit 9' " + name + "; echo up; while :; do sleep 0.02; done");
      unconfined("kill -" + name + " " + client.awaitOutput("up").handle().pid()).ok();
      assertThat(client.finish().exits(9).out()).as(name).isEqualTo("up\ntrap\n");
    }
  }

  @Test
  void gitIsInStepBetweenCallsAndNewSettingsAreHeld() throws Exception {
    commitAll();
    up();
    assertThat(
            unconfined(
                    "for i in 1 2 3 4 5; do git commit -q --allow-empty -m host$i; "
                        + BERM
                        + " exec box sh -c \"git log -1 --format=%s; git commit -q --allow-empty -m box$i\"; git log -1 --format=%s; done | xargs")
                .ok())
        .isEqualTo("host1 box1 host2 box2 host3 box3 host4 box4 host5 box5");

    assertThat(exec("echo {} >.mcp.json").exits(0).err()).contains(".mcp.json is held");
    assertThat(path(".mcp.json")).doesNotExist();
  }

  @Test
  void theRulesOfTheNetworkAndOfCommandsHold() throws Exception {
    WebServer server = closing(new WebServer(WebServer.PUBLIC, 80));
    write("berm.toml", "commands.deny = [\"rm -r\"]\n");
    write("folder/file", "");
    up("--allow-host", "allowed.test");

    assertThat(exec("curl -sS allowed.test").ok()).isEqualTo("hello");
    exec("curl -sS other.test").failsWith("allow it with --allow-host other.test");
    assertThat(exec("curl -s other.test", "--quiet").err()).isEmpty();
    assertThat(server.requests()).hasSize(1);
    berm("allow", "other.test").ok();
    assertThat(exec("curl -sS other.test")).isEqualTo(new CommandResult(0, "hello", ""));

    exec("rm -r folder").failsWith("commands.deny");
    berm("exec", "box", "rm", "-r", "folder").exits(126).failsWith("commands.deny");
    assertThat(path("folder/file")).exists();
  }
}
