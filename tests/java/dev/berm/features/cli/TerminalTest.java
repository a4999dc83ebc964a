package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.TmuxSession;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The terminal behaves as if Berm were not there, and stays out of the sandbox's reach. */
@OneUser
class TerminalTest extends KernelFixture {
  private static final String UNTIL_GO = "until [ -e go ]; do sleep 0.05; done; rm go; ";

  private TmuxSession session;

  @BeforeEach
  void openWindow() throws Exception {
    session = closing(new TmuxSession(this));
  }

  private void script(String text) throws IOException {
    write("job", "#!/bin/bash\n" + text + "\n");
  }

  private ProcessHandle awaitProcess(String program) throws Exception {
    Supplier<Optional<ProcessHandle>> search =
        () -> session.processes().stream().filter(p -> Processes.runs(p, program)).findFirst();
    session.await(program, () -> search.get().isPresent());
    return search.get().orElseThrow();
  }

  @Test
  void theSizeAndEachNewSizeArrive() throws Exception {
    script("trap 'stty size' WINCH; stty size; while :; do sleep 0.1; done");
    session.enter("berm run ./job").awaitLine("30 100").resize(90, 25).awaitLine("25 90");
    session.press("C-c").status();
    session.enter("berm run ./job | cat").awaitLine("25 90").resize(80, 20).awaitLine("20 80");
  }

  @Test
  void modesGoInAndAreRestoredHoweverTheCommandEnds() throws Exception {
    script("stty -g >inside; stty raw -echo; kill -KILL $$");
    session.enter("stty erase ^H -ixon; stty -g >before; berm run ./job; stty -g >after; echo end");
    session.awaitLine("end");
    assertThat(read("inside")).isEqualTo(read("before")).isEqualTo(read("after"));
    session.enter("berm run missing; stty -g >after; echo failed").awaitLine("failed");
    assertThat(read("after")).isEqualTo(read("before"));
  }

  @Test
  void overlappingRunsLeaveTheModesAsTheyWere() throws Exception {
    script(
        """
        stty -g >before
        berm run sh -c 'touch one; until [ -e two ]; do sleep 0.05; done' </dev/tty &
        until [ -e one ]; do sleep 0.05; done
        berm run sh -c 'touch two; until [ -e three ]; do sleep 0.05; done' </dev/tty &
        wait -n; touch three; wait; stty -g >after
        """);
    assertThat(session.enter("./job").status()).isZero();
    assertThat(read("after")).isEqualTo(read("before"));
  }

  @Test
  void ctrlZStopsTheJobAndFgResumesItAtTheNewSize() throws Exception {
    script("echo ready; read -r line; echo \"got $line $(stty size)\"; exit 7");
    session.enter("berm run ./job").awaitLine("ready").press("C-z").awaitLine(".*Stopped.*");
    assertThat(session.status()).isEqualTo(148);
    session.resize(90, 25).enter("fg").awaitLine("berm run ./job");
    assertThat(session.enter("word").awaitLine("got word 25 90").status()).isEqualTo(7);
  }

  @Test
  void aSuspendedRunCanBeSteered() throws Exception {
    session.enter("berm run sh -c 'echo ready; read line'").awaitLine("ready").press("C-z");
    session.awaitLine(".*Stopped.*").status();
    assertThat(session.enter("berm allow allowed.test").status()).isZero();
    assertThat(events("change").getFirst()).containsEntry("action", "allow");
  }

  /** As when a program calls the library's foreground run. */
  @Test
  void aJvmThatNoLauncherStartedHasTheSameJobControl() throws Exception {
    String berm =
        "%s/runtime/bin/java @%1$s/options -Dberm.home=%1$s -cp %1$s/berm.jar dev.berm.cli.Main"
            .formatted(TOOLS.resolve("lib/berm"));
    write("loop", "#!/bin/bash\nfor i in 1 2; do " + berm + " run ./job; touch went-on; done\n");
    script(
        "trap 'stty size' WINCH; echo ready; read -r line; echo got $line; while :; do sleep 0.1; done");
    session.enter("./loop").awaitLine("ready").press("C-z").awaitLine(".*Stopped.*").status();
    session.enter("fg").awaitLine("./loop").enter("word").awaitLine("got word");
    session.resize(90, 25).awaitLine("25 90");
    assertThat(session.press("C-c").status()).isEqualTo(130);
    assertThat(path("went-on")).doesNotExist();

    session.enter(berm + " run sleep 600 | cat");
    List<ProcessHandle> tree = List.of(awaitProcess("sleep"));
    awaitProcess("java").destroy();
    Processes.awaitEnd(tree);
    session.status();
    assertThat(events("exit").getFirst()).containsEntry("signal", 15);
  }

  @Test
  void vimFillsTheScreenSuspendsAndSaves() throws Exception {
    session.enter("berm run vim -u NONE -N note").awaitFullScreen(true).awaitLine("~");
    // On Ctrl-C, vim drops what it has not read yet.
    session.enter("ihello").awaitLine("hello").press("C-c");
    session
        .await("vim's normal mode", () -> !session.lines().contains("-- INSERT --"))
        .press("C-z");
    session.awaitFullScreen(false).awaitLine(".*Stopped.*").status();
    session.enter("fg").awaitFullScreen(true).awaitLine("hello").resize(70, 20);
    session.await(
        "vim's size", () -> session.enter(":echo &columns &lines").lines().contains("70 20"));
    session.enter(":suspend").awaitFullScreen(false).awaitLine(".*Stopped.*").status();
    session.enter("fg").awaitFullScreen(true).awaitLine("hello").enter(":wq");
    assertThat(session.awaitFullScreen(false).status()).isZero();
    assertThat(read("note")).isEqualTo("hello\n\n");
  }

  @Test
  void ctrlZAlsoStopsTheScriptThatStartedBerm() throws Exception {
    script("berm run sh -c 'echo ready; read line; echo got $line'; echo after");
    session.enter("./job").awaitLine("ready").press("C-z").awaitLine(".*Stopped.*").status();
    session.enter("fg").awaitLine("./job").enter("word").awaitLine("got word").awaitLine("after");
  }

  @Test
  void ctrlZStopsAWholePipeline() throws Exception {
    session.enter("berm run sleep 600 | cat");
    ProcessHandle sleep = awaitProcess("sleep");
    session.press("C-z").awaitLine(".*Stopped.*").status();
    assertThat(Processes.state(sleep)).isEqualTo('T');
    session.enter("fg").await("it continues", () -> Processes.state(sleep) == 'S');
    assertThat(session.press("C-c").status()).isEqualTo(130);
  }

  @Test
  void keysArriveAgainAfterBermWasStoppedFromOutside() throws Exception {
    script("stty -icanon; echo ready; echo got $(head -c1)");
    session.enter("berm run ./job").awaitLine("ready");
    unconfined("kill -STOP " + awaitProcess("berm").pid()).ok();
    session.awaitLine(".*Stopped.*").status();
    session.enter("fg").awaitLine("berm run ./job").press("k").awaitLine("k*got k");
  }

  @Test
  void aLongPasteAndLongOutputArriveWhole() throws Exception {
    script("stty -echo; echo ready; wc -c >count; seq 50000");
    session.enter("berm run ./job").awaitLine("ready");
    for (int i = 0; i < 5; i++) {
      session.enter(("x".repeat(99) + "\r").repeat(99) + "x".repeat(99));
    }
    assertThat(session.press("C-d").awaitLine("50000").status()).isZero();
    assertThat(read("count")).isEqualTo("50000\n");
  }

  @Test
  void aProgramThatTrapsCtrlCSurvivesAndNothingOutlivesTheRun() throws Exception {
    script("trap 'echo trapped' INT; setsid sleep 600 & echo ready; until read -r _; do :; done");
    session.enter("berm run ./job").awaitLine("ready");
    ProcessHandle daemon = awaitProcess("sleep");
    assertThat(session.press("C-c").awaitLine("trapped").enter("").status()).isZero();
    assertThat(daemon.isAlive()).isFalse();
  }

  @Test
  void ctrlCEndsTheLoopAroundBerm() throws Exception {
    script("for i in 1 2; do berm run sleep 600; touch went-on; done");
    for (String line : List.of("./job", "./job | cat")) {
      session.enter(line);
      awaitProcess("sleep");
      assertThat(session.press("C-c").status()).isEqualTo(130);
      assertThat(path("went-on")).doesNotExist();
      assertThat(events("exit").getFirst()).containsEntry("status", 130);
    }
  }

  @Test
  void aShellInsideHasJobControlOfItsOwn() throws Exception {
    session.enter("berm run --env PS1=inner: bash --norc").awaitLine("inner:").enter("sleep 600");
    awaitProcess("sleep");
    session.press("C-z").awaitLine(".*Stopped.*").enter("echo $PS1 $(jobs -p | wc -l)");
    session.awaitLine("inner: 1").enter("kill -KILL %1; wait -f %1; exit 3");
    assertThat(session.status()).isEqualTo(3);
  }

  @Test
  void pipesCarryExactBytesBothWays() throws Exception {
    session.enter("printf 'a\\r\\nb\\n' | berm run cat | od -An -tx1").awaitLine(" 61 0d 0a 62 0a");
    session.enter("echo abc | berm run tr a-z A-Z").awaitLine("ABC");
    session.enter("berm run yes | head -1; echo ${PIPESTATUS[0]}").awaitLine("141");
    session.enter("berm run sh -c 'echo out; echo err >&2' 2>errors").awaitLine("out").status();
    assertThat(read("errors")).isEqualTo("err\n");
  }

  @Test
  void aLaterProgramInThePipelineKeepsTheKeyboard() throws Exception {
    session.enter(
        "berm run yes | { head -1; read -rp asks: line </dev/tty; echo host got $line; }");
    session.awaitLine("asks:").enter("word").awaitLine("host got word");
  }

  @Test
  void aCommandInAPipelineGetsTheKeyboardWhenItReads() throws Exception {
    script("echo ready; read -r line; echo one; echo two $line");
    session.enter("berm run ./job | cat").awaitLine("ready").enter("word");
    session.awaitLine("two word").status();
    session
        .enter("echo piped | berm run vim -u NONE -N -")
        .awaitFullScreen(true)
        .awaitLine("piped");
    assertThat(session.enter(":q!").awaitFullScreen(false).status()).isZero();
  }

  @Test
  void linesFromThePipelineStillStartAtTheMargin() throws Exception {
    script("stty -echo; echo one; echo two; echo three >&2; read -r _");
    session.enter("berm run ./job | cat").awaitLine("two").awaitLine("three");
  }

  /** An event loop reads only once there is input, so it never asks for the terminal. */
  @Test
  void aCommandInAPipelineGetsTheKeyboardWhenItOnlyPolls() throws Exception {
    script("echo ready; until read -t 0; do sleep 0.05; done; read -r line; echo got $line");
    session.enter("berm run ./job | cat").awaitLine("ready").enter("word").awaitLine("got word");
  }

  @Test
  void typingAheadAndCtrlDArrive() throws Exception {
    session.enter("echo ready; until [ -e go ]; do sleep 0.05; done; berm run wc -l");
    session.awaitLine("ready").enter("a").enter("b").press("C-d");
    write("go", "");
    assertThat(session.awaitLine("2").status()).isZero();
  }

  @Test
  void whatIsTypedAheadAndNeverReadReachesTheShell() throws Exception {
    // Node's event loop waits in epoll, but not for the terminal.
    script("node -e 'console.log(\"ready\"); setTimeout(() => {}, 700)'; echo idle; " + UNTIL_GO);
    closing(() -> berm("down", "box"));
    berm("up", "box").ok();
    for (String line : List.of("berm run ./job", "berm exec box ./job", "berm run ./job | cat")) {
      session.enter(line).awaitLine("ready").enter("echo $((6 * 7))").press("ech");
      session.awaitLine(".*idle");
      write("go", "");
      session.awaitLine("42").enter("o part").awaitLine("part").status();
    }
  }

  @Test
  void aPromptTakesOneLineAndShowsItOnce() throws Exception {
    script(
        """
        read -rp 'blocking: ' line; echo "got $line"
        read -rt 60 -p 'select: ' line; echo "got $line"
        python3 -c 'import select; p = select.poll(); p.register(0, select.POLLIN)
        print(end="poll: ", flush=True); p.poll(); print("got", input())'
        node -e 'process.stdout.write("epoll: "); process.stdin.on("data", line => { console.log("got " + line); process.exit() })'
        echo testing; until read -t 0; do sleep 0.05; done; read -r _; echo got Enter
        read -r line; echo "got $line"
        """);
    session.enter("berm run ./job");
    for (String way : List.of("blocking", "select", "poll", "epoll")) {
      session.awaitLine(way + ":").enter("for " + way).awaitLine("got for " + way);
      assertThat(session.lines()).contains(way + ": for " + way).doesNotContain("for " + way);
    }
    session.awaitLine("testing").enter("").awaitLine("got Enter");
    session.enter("last\recho $((6 * 7))").awaitLine("got last").awaitLine("42");
  }

  @Test
  void aPromptForAPasswordDiscardsWhatWasTypedAheadAndEchoesNothing() throws Exception {
    script(
        "echo ready; " + UNTIL_GO + "python3 -c 'import getpass; print(len(getpass.getpass()))'");
    session.enter("berm run ./job").awaitLine("ready").enter("early").awaitLine("early");
    write("go", "");
    session.awaitLine("Password:").enter("made-up").awaitLine("7");
    assertThat(session.lines()).noneMatch(line -> line.contains("made-up"));
  }

  @Test
  void ctrlBackslashReachesTheCommandAndAnyOtherQuitEndsTheRun() throws Exception {
    script("trap 'echo trapped' QUIT; echo ready; while :; do sleep 0.05; done 2>/dev/null");
    session.enter("berm run ./job").awaitLine("ready").press("C-\\").awaitLine("trapped");
    List<ProcessHandle> supervisor = List.of(awaitProcess("java"));
    unconfined("kill -QUIT " + awaitProcess("berm").pid()).ok();
    assertThat(session.status()).isEqualTo(131);
    Processes.awaitEnd(supervisor);
  }

  @Test
  void aBackgroundJobPrintsAndStopsOnlyToRead() throws Exception {
    script("echo; echo printed; read -r line; echo got $line");
    session.enter("set -b; berm run ./job &").awaitLine(".*Stopped.*").awaitLine("printed");
    session.enter("fg").awaitLine("berm run ./job").enter("word").awaitLine("got word");
    assertThat(session.status()).isZero();
  }

  @Test
  void bgLetsAStoppedJobRunWithoutTheKeyboard() throws Exception {
    script("echo ready; until [ -e go ]; do sleep 0.05; done; echo finished");
    session
        .enter("berm run ./job")
        .awaitLine("ready")
        .press("C-z")
        .awaitLine(".*Stopped.*")
        .status();
    session.enter("bg; touch go; wait").awaitLine("finished");
  }

  @Test
  void theTimeLimitHoldsWhileBermIsSuspended() throws Exception {
    session.enter("berm run --timeout 3s bash -c 'sleep 600 & kill -TSTP $$'");
    session.awaitLine(".*Stopped.*");
    session.await(
        "the end", () -> session.processes().stream().noneMatch(p -> Processes.runs(p, "sleep")));
    assertThat(session.enter("fg").awaitLine(".*timeout limit.*").status()).isEqualTo(124);
  }

  @Test
  void closingTheWindowEndsAShellInsideAndItsJob() throws Exception {
    session.enter("berm run --env PS1=inner: bash --norc").awaitLine("inner:").enter("sleep 600");
    awaitProcess("sleep");
    hangUp();
    assertThat(events("exit").getFirst()).containsEntry("status", 129);
  }

  @Test
  void closingTheWindowEndsTheInputOfACommandThatIgnoresIt() throws Exception {
    script("trap '' HUP; echo ready; cat; touch ended");
    session.enter("berm run ./job").awaitLine("ready");
    hangUp();
    assertThat(path("ended")).exists();
  }

  private void hangUp() throws Exception {
    List<ProcessHandle> all = session.processes();
    closing(() -> all.forEach(ProcessHandle::destroyForcibly));
    session.hangUp();
    Processes.awaitEnd(all);
  }

  @Test
  void aSignalToTheCommandsGroupReachesNoHostProcess() throws Exception {
    script("trap 'echo host hit' INT; \"$@\" sh -c 'kill -INT 0'; echo ended $?");
    session.enter("./job").awaitLine("host hit").status();
    session.enter("./job berm run").awaitLine("ended 130");
    assertThat(session.lines()).doesNotContain("host hit");
  }

  @Test
  void theUsersTerminalIsNotInside() throws Exception {
    script("stat -Lc %d /dev/stdin /dev/stdout /dev/stderr | sort -u >device; stat -c %d /dev/pts");
    long host = (Long) Files.getAttribute(Path.of(session.device()), "unix:dev");
    session.enter("./job").awaitLine(Long.toString(host)).status();
    assertThat(read("device").lines()).contains(Long.toString(host));
    assertThat(session.enter("berm run ./job").status()).isZero();
    assertThat(read("device").lines()).isNotEmpty().doesNotContain(Long.toString(host));
  }
}
