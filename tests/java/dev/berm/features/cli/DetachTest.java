package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** {@code berm run --detach}, {@code berm attach} and {@code berm stop}. */
@OneUser
class DetachTest extends KernelFixture {
  private static final String MODES =
      "#{alternate_on}#{mouse_any_flag}#{keypad_cursor_flag}#{cursor_flag}";

  /**
   * Like Node, it draws only for a new size. By then the output that set its modes is long gone.
   */
  private static final String FULL_SCREEN =
      """
      #!/bin/bash
      printf '\\e[?1049h\\e[?1002h\\e[?1h\\e[?25l'
      stty -icanon -echo
      seq 100000
      printf '\\e]52;c;b2xk\\a\\e[6n'
      read -rd R
      size=$(stty size)
      touch ready
      while true; do
        if [ "$size" != "$(stty size)" ]; then
          size=$(stty size)
          printf '\\e[H\\e[2Jdraw %s at %s\\n' $((++draws)) "$size"
        fi
        if read -rN1 -t0.05 key; then
          [ "$key" = q ] && exit 3
          printf '\\e]52;c;bmV3\\akey %q\\n' "$key"
        fi
      done
      """;

  private String detach(String script) throws Exception {
    return confined(script, "--detach").ok();
  }

  private void awaitFile(String name) throws Exception {
    RunningCommand.until(name, () -> Files.exists(path(name)));
  }

  /** Supervisors have no parent to be found by, so the mark is the test's own folder. */
  private List<ProcessHandle> supervisors() {
    return ProcessHandle.allProcesses()
        .filter(process -> {
          String line = process.info().commandLine().orElse("");
          return line.contains("-Dberm.detach") && line.contains(base.toString());
        })
        .toList();
  }

  @AfterEach
  void killWhatIsLeft() {
    supervisors().forEach(ProcessHandle::destroyForcibly);
  }

  @Test
  void aLaunchThatFailsIsReportedWithItsStatus() throws Exception {
    berm("run", "--detach", "no-such-program").exits(127).failsWith("no-such-program");
    write("berm.toml", "network.allow = ['a.test']\n");
    berm("run", "--detach", "true").isRefused("berm trust");
    berm("attach").isRefused("no detached run");
    berm("stop").isRefused("no live run");
  }

  @Test
  void theCommandsOwnOptionOfThatNameDetachesNothing() throws Exception {
    assertThat(berm("run", "--quiet", "echo", "--detach").ok()).isEqualTo("--detach");
  }

  @Test
  void theOutputTheLastLinesAndTheStatusWaitForWhoeverAttachesLater() throws Exception {
    commitAll();
    String run =
        detach("touch made .git/hooks/pre-push; test -t 0 -a -t 1 -a -t 2 && seq 300000; exit 7");
    RunningCommand.until("the end", () -> !events("exit").isEmpty());
    CommandResult late = berm("attach").exits(7);
    assertThat(late.out()).endsWith("\r\n300000\r\n").hasSizeBetween(128 << 10, 270 << 10);
    assertThat(late.err()).contains("berm undo " + run, "berm apply --protected");
    assertThat(path(".git/hooks/pre-push")).doesNotExist();
    assertThat(berm("stop", run).exits(0).err()).contains("status 7");
  }

  @Test
  void aFullScreenProgramRedrawsWithItsModesAndOutlivesEveryClient() throws Exception {
    write("screen", FULL_SCREEN);
    TmuxSession session = closing(new TmuxSession(this));
    session.enter(
        "tmux set -s set-clipboard on; tmux set-buffer mine; berm run --detach ./screen " + base);
    assertThat(session.status()).isZero();
    awaitFile("ready");
    assertThat(berm("runs").ok()).contains("running, detached");

    session.enter("berm attach").awaitLine("draw 2 at 30 100");
    assertThat(session.display(MODES)).isEqualTo("1110");
    session.press("C-z").press("x").awaitLine("key x");
    assertThat(session.lines()).filteredOn(line -> line.startsWith("key")).containsOnly("key x");
    session.resize(90, 20).awaitLine("draw 3 at 20 90");
    session.press("C-\\").press("d").awaitLine("berm: detached; to return: berm attach \\S+");
    assertThat(session.display(MODES)).isEqualTo("0001");
    assertThat(session.status()).isZero();
    session.enter("tmux show-buffer; echo .").awaitLine("mine\\.");

    session.enter("berm attach").awaitLine("draw 5 at 20 90");
    RunningCommand second = startBerm("attach").awaitOutput("draw 5");
    session.awaitLine("berm: another berm attach has taken over.*");
    assertThat(session.display(MODES)).isEqualTo("0001");
    assertThat(second.output()).doesNotContain("]52;");
    second.handle().destroyForcibly();

    session.awaitPrompt().enter("set -b; berm attach &").awaitLine(".*Stopped.*");
    session.enter("fg").awaitLine("draw 7 at 20 90");
    List<ProcessHandle> window = session.processes();
    session.hangUp();
    Processes.awaitEnd(window);

    TmuxSession next = closing(new TmuxSession(this));
    next.enter("berm attach").awaitLine("draw 8 at 30 100");
    next.press("q").awaitLine("berm: the run .* berm undo \\S+");
    assertThat(next.display(MODES)).isEqualTo("0001");
    assertThat(next.status()).isEqualTo(3);
  }

  @Test
  void noSandboxReachesARunAndKillingItsSupervisorEndsAllOfIt() throws Exception {
    String run = detach("setsid sleep 600 & echo private; exec sleep 600 # " + base);
    String both = "%1$s attach %2$s; echo $?; %1$s stop %2$s; echo $?".formatted(BERM, run);
    CommandResult inside = confined(both, "--read", TOOLS.toString());
    assertThat(inside.ok()).isEqualTo("125\n125");
    assertThat(inside.err()).contains("no run is named");

    ProcessHandle supervisor = supervisors().getFirst();
    Files.writeString(Path.of("/proc/" + supervisor.pid() + "/fd/2"), "berm: an unseen warning\n");
    RunningCommand.until(
        "its record", () -> !read("~/.local/state/berm/runs/" + run + "/messages.v1").isEmpty());
    RunningCommand outside = startBerm("attach", run).awaitOutput("private").awaitOutput("unseen");
    List<ProcessHandle> tree = supervisor.descendants().toList();
    assertThat(tree).anyMatch(process -> Processes.runs(process, "sleep"));
    supervisor.destroyForcibly();
    Processes.awaitEnd(tree);
    assertThat(outside.finish().exits(125).err()).contains("an unseen warning", "was killed");
  }

  @Test
  void aRunIsFoundByItsWorkTreeOrAsTheRepositorysOnlyOne() throws Exception {
    commitAll();
    String script = "git commit -q --allow-empty -m work; echo done; exec sleep 600 # " + base;
    String a = confined(script, "--detach", "--worktree", "a").ok();
    String b = confined(script, "--worktree", "b", "--detach").ok();
    assertThat(berm("attach").exits(125).err()).contains("several runs are live", a + "  a", b);
    RunningCommand attached = startBerm("attach", "a").awaitOutput("done");
    assertThat(berm("stop", "a").exits(0).err()).contains(a + " has ended");
    assertThat(attached.finish().exits(143).err()).contains("branch", "1 commit");
    assertThat(berm("stop").exits(0).err()).contains(b + " has ended");
  }

  @Test
  void stopReturnsOnceAnyKindOfRunHasEnded() throws Exception {
    commitAll();
    String run =
        detach(
            "trap 'sleep 0.3; touch tidied; exit 5' TERM; touch ready; sleep 600 & wait # " + base);
    awaitFile("ready");
    assertThat(berm("stop").exits(0).err()).contains("status 5", "berm undo " + run);
    assertThat(path("tidied")).exists();

    TmuxSession session = closing(new TmuxSession(this));
    session.enter("berm run sh -c 'echo started; exec sleep 600'").awaitLine("started");
    session.press("C-z").awaitLine(".*Stopped.*");
    assertThat(berm("stop").exits(0).err()).contains("status 143");

    berm("up", "box").ok();
    assertThat(berm("stop").exits(0).err()).contains("status 0");
    berm("exec", "box", "true").isRefused("no sandbox named");
    if (FULL) {
      aTerminalThatTakesNoOutputHoldsUpNothing(session);
    }
  }

  /** Each half waits 5 seconds. */
  private void aTerminalThatTakesNoOutputHoldsUpNothing(TmuxSession session) throws Exception {
    session
        .enter("berm run sh -c 'touch .git/hooks/pre-push; exec yes'")
        .awaitLine("y")
        .press("C-s");
    assertThat(berm("stop").exits(0).err()).contains("status 143");

    detach(
        "until [ -e go ]; do echo waiting; sleep 0.1; done; seq 999999; touch done; sleep 600 # "
            + base);
    String stalled =
        BERM
            + " attach | { read line; touch go; until [ -e done ]; do sleep 0.1; done; cat >/dev/null; }";
    assertThat(unconfined(stalled).err()).contains("the output was not being read");
  }
}
