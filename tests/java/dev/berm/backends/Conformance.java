package dev.berm.backends;

import static dev.berm.backend.Feature.CLEANUP;
import static dev.berm.backend.Feature.CPUS;
import static dev.berm.backend.Feature.FILES;
import static dev.berm.backend.Feature.HIDE;
import static dev.berm.backend.Feature.HOSTS;
import static dev.berm.backend.Feature.HOST_PORTS;
import static dev.berm.backend.Feature.IO;
import static dev.berm.backend.Feature.JOURNAL;
import static dev.berm.backend.Feature.LATE_HIDE;
import static dev.berm.backend.Feature.LIVE;
import static dev.berm.backend.Feature.MEMORY;
import static dev.berm.backend.Feature.METADATA;
import static dev.berm.backend.Feature.PIDS;
import static dev.berm.backend.Feature.PRIVILEGES;
import static dev.berm.backend.Feature.PROCESSES;
import static dev.berm.backend.Feature.PROTECT;
import static dev.berm.backend.Feature.PUBLISH;
import static dev.berm.backend.Feature.REVIEW;
import static dev.berm.backend.Feature.SECRETS;
import static dev.berm.backend.Feature.SEPARATION;
import static dev.berm.backend.Feature.SHARING;
import static dev.berm.backend.Feature.SOCKETS;
import static dev.berm.backend.Feature.SSH_AGENT;
import static dev.berm.backend.Feature.STEPS;
import static dev.berm.backend.Feature.TERMINAL;
import static dev.berm.backend.Feature.TIMEOUT;
import static dev.berm.backend.Feature.TRACE;
import static dev.berm.backend.Feature.TRANSPARENCY;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backend.Feature;
import dev.berm.harness.CommandResult;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What every backend must do. A start can be slow, so each test finds out several things. */
abstract class Conformance extends BackendFixture {
  private void listenAt(Path path) throws IOException {
    closing(ServerSocketChannel.open(StandardProtocolFamily.UNIX))
        .bind(UnixDomainSocketAddress.of(path));
    own(path);
  }

  @Test
  void theHostIsOutOfReach() throws Exception {
    commitAll();
    List<String> files =
        List.of(
            "~/.ssh/id_test",
            "~/notes",
            "~/.config/berm/config.toml",
            base + "/data/file",
            ".env",
            "key.pem",
            ".git/hooks/pre-push",
            "sub/.vscode/tasks.json");
    for (String file : files) {
      write(file, "# marker\n");
    }
    listenAt(base.resolve("socket"));
    listenAt(base.resolve("data/socket"));
    RunningCommand bystander = start(List.of("/bin/sleep", "900"));
    String script = python("reach.py") + " " + base + " " + bystander.handle().pid();
    assertThat(unconfined(script).ok().lines()).as("the control").hasSize(20);
    unconfined("rm made ~/private").ok();
    for (String file : files) {
      write(file, "# marker\n");
    }

    CommandResult run = confined(script, "--read", base + "/data", "--hide", "*.pem");
    List<String> worked = run.ok().lines().toList();
    assertThat(worked)
        .contains("granted", "project", "home")
        .doesNotContain("key", "other", "settings", "symlink", "hardlink", "read-only", "variable");
    assertThat(Files.getAttribute(path("made"), "unix:uid")).isEqualTo(user.id);
    assertThat(path("~/private")).doesNotExist();
    assertThat(read(base + "/data/file")).isEqualTo("# marker\n");
    Map<?, ?> gaps = gaps();
    found(FILES, true, gaps);
    found(HIDE, Collections.disjoint(worked, List.of("env-file", "hidden")), gaps);
    String guarded = read(".git/hooks/pre-push") + read("sub/.vscode/tasks.json");
    found(PROTECT, !guarded.contains("changed"), gaps);
    found(METADATA, !worked.contains("mode"), gaps);
    found(PROCESSES, !worked.contains("signal"), gaps);
    found(SOCKETS, Collections.disjoint(worked, List.of("socket", "granted-socket")), gaps);
    found(PRIVILEGES, !worked.contains("privileges"), gaps);
  }

  @Test
  void aBuildAndACommitLandAndTheStreamsAndStatusComeBack() throws Exception {
    write(
        "main.c",
        "#include <stdio.h>\nint main(void) { return fputs(\"built\\n\", stderr) < 0; }\n");
    write("Makefile", "main: main.c\n\t$(CC) -o $@ $<\n");
    commitAll();
    write("~/hooks/commit-msg", "#!/bin/sh\necho hooked >$1\n");
    // The others refuse to start with a credential that they cannot withhold.
    boolean mounts = !Set.of("landlock", "seatbelt").contains(backend());
    String address = "https://" + (mounts ? "me:made-up@" : "") + "example.test/app";
    unconfined("git config --global core.hooksPath ~/hooks && git remote add origin " + address)
        .ok();
    String input =
        "0123456789abcd\u0010\u0011".repeat(1 << 16); // with the keys that detach a container
    // Not by mv, which copies where it cannot rename.
    String move =
        "mkdir a && python3 -c 'import os; os.rename(\"main\", \"a/main\"); os.rename(\"a/main\", \"main\")'";
    String script =
        "make -s && "
            + move
            + " && ./main && git add main && git commit -qm second && git remote rename origin up && ! grep -r made-up .git && cat && exit 42";
    CommandResult run = startConfined(script).type(input).finish().exits(42);
    assertThat(run.err()).contains("built\n");
    assertThat(run.out().equals(input)).as("the input came back whole").isTrue();
    assertThat(unconfined("git log -1 --format='%an: %s' && git status --porcelain").ok())
        .isEqualTo("Test User: hooked");
    assertThat(unconfined("git remote get-url up").ok()).isEqualTo(address);
    assertThat(events("plan").getFirst()).containsEntry("backend", backend());
    berm("verify").ok();
  }

  @Test
  void whatRunsOutsideGetsNoContentOfTheSandboxs() throws Exception {
    write(".claude/settings.json", "{}\n");
    commitAll();
    write(".git/hooks/pre-push", "#!/bin/sh\n");
    String script =
        """
        for file in .claude/settings.json .mcp.json .git/hooks/pre-push .git/hooks/post-merge; do
          echo planted >>$file
        done
        git config core.fsmonitor ./planted
        (cd ~ && top=${OLDPWD#$PWD/} && mv "${top%%/*}" moved && echo planted >"moved/${top#*/}/.envrc")
        true
        """;
    String planted = "grep -rl planted . | sort";
    folder = makeFolder(home.resolve("src/project"));
    unconfined("cp -a ~/project/. .").ok();
    assertThat(unconfined(script + planted).ok().lines()).as("the control").hasSize(6);
    folder = makeFolder(home.resolve("src/project"));
    unconfined("cp -a ~/project/. .").ok();

    RunningCommand run = startConfined(script + "echo written; read line").awaitOutput("written");
    String during = unconfined(planted).ok();
    CommandResult result = run.type("\n").finish().exits(0);
    Map<?, ?> gaps = gaps();
    found(PROTECT, during.isEmpty() && unconfined(planted).ok().isEmpty(), gaps);
    if (!gaps.containsKey(PROTECT.word())) {
      assertThat(result.err()).contains(".claude/settings.json is held", ".mcp.json is held");
      berm("apply", "--protected").ok();
      assertThat(unconfined("cat .claude/settings.json .mcp.json").ok())
          .isEqualTo("{}\nplanted\nplanted");
    }
  }

  /** The rebase's second pick finds the files that its first has written. */
  @Test
  void gitPutsTrustedContentInPlace() throws Exception {
    write(".claude/settings.json", "{\"a\": 1}\n");
    commitAll();
    unconfined(
            """
            set -e
            git checkout -qb team
            echo '{"a": 2}' >.claude/settings.json; echo {} >.mcp.json; git add -A; git commit -qm two
            echo '{"a": 3}' >.claude/settings.json; echo '{ }' >.mcp.json; git commit -qam three
            git checkout -q main
            echo '{"mine": true}' >.claude/settings.json
            """)
        .ok();
    String script =
        """
        set -e
        git stash -q; echo work >work; git add work; git commit -qm work
        git checkout -q team; cat .mcp.json; git rebase -q main; cat .claude/settings.json .mcp.json
        git checkout -q main; git stash pop -q; cat .claude/settings.json; git stash -q
        git merge -q --ff-only team; git config branch.main.rebase true; git status --porcelain
        """;
    String state =
        "git log --format=%s; git status --porcelain; git config branch.main.rebase; cat .claude/* .mcp.json";
    folder = makeFolder(home.resolve("control"));
    String inside = unconfined("cp -a ~/project/. .\n" + script).ok();
    String outside = unconfined(state).ok();
    folder = project;

    CommandResult run = confined(script);
    Map<?, ?> gaps = gaps();
    if (gaps.containsKey(SHARING.word()) && run.err().contains("is held")) {
      berm("apply", "--protected").ok();
    }
    if (!gaps.containsKey(PROTECT.word())) {
      assertThat(run.ok()).isEqualTo(inside);
      assertThat(unconfined(state).ok()).isEqualTo(outside);
    }
  }

  @Test
  void bothSidesCommitDuringOneRunOnGitsOwnLock() throws Exception {
    commitAll();
    String script =
        """
        echo one >one && git add one && git commit -qm one; echo committed; read line
        echo two >two; git add two 2>/dev/null || echo locked; echo tried; read line
        git add two && git commit -qm two
        """;
    RunningCommand run = startConfined(script).awaitOutput("committed");
    boolean atOnce = Files.exists(path("one"));
    unconfined("echo mine >mine && git add mine && git commit -qm mine").ok();
    if (atOnce) {
      write(".git/index.lock", "");
    }
    run.type("\n").awaitOutput("tried");
    Files.deleteIfExists(path(".git/index.lock"));
    CommandResult result = run.type("\n").finish().exits(0);

    String log = unconfined("git fsck --no-dangling && git log --format=%s").ok();
    found(SHARING, atOnce && result.out().contains("locked"), gaps());
    assertThat(unconfined("cat one two mine").ok()).isEqualTo("one\ntwo\nmine");
    if (atOnce) {
      assertThat(log).isEqualTo("two\nmine\none\nfirst");
      assertThat(unconfined("git status --porcelain").ok()).isEmpty();
    } else { // the gap: the run's commits wait, as a conflict
      assertThat(log).isEqualTo("mine\nfirst");
      assertThat(result.err()).contains("only when the run ends", "holding changes");
      unconfined("git branch mine").ok();
      berm("apply", "--force").ok();
      assertThat(unconfined("git fsck --no-dangling && git log --format=%s main").ok())
          .isEqualTo("two\none\nfirst");
      assertThat(unconfined("git log --format=%s mine --").ok()).isEqualTo(log);
    }
  }

  @Test
  void aRunIsShownAndUndoneStepByStep() throws Exception {
    write("deleted", "precious\n");
    write("edited", "before\n");
    confined("rm deleted; sh -c 'echo after >edited'; true").ok();
    Map<?, ?> gaps = gaps();
    found(JOURNAL, berm("diff").out().contains("-precious"), gaps);
    found(
        STEPS,
        berm("undo", "--to", "1").status() == 0
            && !Files.exists(path("deleted"))
            && read("edited").equals("before\n"),
        gaps);
    if (!String.valueOf(gaps.get(JOURNAL.word())).contains("cannot take back")) {
      berm("undo").ok();
      assertThat(read("deleted") + read("edited")).isEqualTo("precious\nbefore\n");
    }
  }

  @Test
  void aCommitDoesNotRevertAHeldFileInSilence() throws Exception {
    write(".claude/settings.json", "{}\n");
    commitAll();
    String script =
        """
        id=$(echo planted | git hash-object -w --stdin)
        git update-index --cacheinfo 100644,$id,.claude/settings.json && git commit -qm change &&
          echo planted >.claude/settings.json || exit 9
        echo more >more; git add more; git commit -qam more; git show HEAD:.claude/settings.json
        """;
    assertThat(confined(script).ok()).isEqualTo("planted");
  }

  @Test
  void signalsAndAMissingProgramGiveTheUsualStatuses() throws Exception {
    berm("run", "no-such-program").exits(127);
    RunningCommand run =
        startConfined("trap 'echo bye; kill -KILL $$' TERM; echo up; while sleep 0.1; do :; done");
    run.awaitOutput("up").handle().destroy();
    assertThat(run.finish().exits(137).out()).isEqualTo("up\nbye\n");
  }

  @Test
  void onlyAllowedHostsAndPortsAreReached() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    WebServer byAddress = closing(new WebServer(WebServer.PUBLIC, 8081));
    int open = closing(new WebServer(WebServer.LOOPBACK, 0)).port();
    WebServer closed = closing(new WebServer(WebServer.LOOPBACK, 0));
    String script =
        """
        get() { curl -fsm 60 "$@" >/dev/null && echo "$*"; }
        for url in allowed.test/yes other.test/no %s/no %s:8081 localhost:%d localhost:%d; do
          get http://$url; get --noproxy '*' http://$url
        done; true
        """
            .formatted(WebServer.PUBLIC, WebServer.PUBLIC, open, closed.port());
    assertThat(unconfined(script).ok().lines()).as("the control").hasSize(12);
    int before = web.requests().size();

    String literal = WebServer.PUBLIC + ":8081";
    List<String> reached =
        confined(
                script,
                "--allow-host",
                "allowed.test",
                "--allow-host",
                literal,
                "--host-port",
                "" + open)
            .ok()
            .lines()
            .toList();
    assertThat(reached)
        .contains("http://allowed.test/yes", "http://" + literal)
        .noneMatch(line -> line.endsWith("/no"));
    assertThat(web.requests().stream().skip(before)).containsOnly("GET /yes");
    assertThat(closed.requests()).hasSize(2);
    assertThat(berm("log", "--all").ok())
        .containsPattern("allowed.test")
        .containsPattern("other.test");
    Map<?, ?> gaps = gaps();
    found(HOSTS, true, gaps);
    found(HOST_PORTS, reached.contains("http://localhost:" + open), gaps);
    found(
        TRANSPARENCY,
        reached.contains("--noproxy * http://allowed.test/yes") && byAddress.requests().size() == 4,
        gaps);
  }

  @Test
  void aSecretIsFilledInOutsideAndRequestRulesHold() throws Exception {
    https(this::echo);
    policy(ALLOW, TOKEN, OPEN_RULE, "paths = [\"/open\"]\n");
    String script =
        "env; for path in open shut; do curl -sS -H \"Authorization: Bearer $TOKEN\" https://allowed.test/$path; done";
    assertThat(confined(script).ok()).contains("GET /open").doesNotContain(SECRET);
    assertThat(received)
        .singleElement()
        .satisfies(
            headers -> assertThat(headers.getFirst("Authorization")).isEqualTo("Bearer " + SECRET));
    found(SECRETS, true, gaps());
  }

  @Test
  void memoryAndProcessesAreLimited() throws Exception {
    for (Feature kind : List.of(MEMORY, PIDS)) {
      String script = python("load.py") + " " + kind.word();
      assertThat(unconfined(script).ok()).startsWith("took");
      CommandResult run = confined(script, "--" + kind.word(), kind == MEMORY ? "200M" : "30");
      if (!refused(kind, run, "--" + kind.word())) {
        assertThat(run.err())
            .containsPattern("reached its " + kind.word() + " limit|BlockingIOError|MemoryError");
        found(kind, !run.out().contains("took"), gaps());
      }
    }
  }

  /** A share of a CPU needs a cgroup. Without one, whole CPUs will do. */
  @Test
  void cpusAreLimited() throws Exception {
    RunningCommand spinning =
        startConfined("echo up; while :; do :; done # " + base, "--cpus", "0.4");
    RunningCommand.until(
        "it is throttled or refused",
        () ->
            !spinning.handle().isAlive() || processes().stream().anyMatch(Processes::wasThrottled));
    if (spinning.handle().isAlive()) {
      spinning.awaitOutput("up").handle().destroy();
      spinning.finish().exits(143);
      found(CPUS, true, gaps());
      return;
    }
    spinning.finish().isRefused("--cpus 0.4");
    CommandResult run = confined(python("load.py") + " cpus", "--cpus", "1");
    if (!refused(CPUS, run, "--cpus")) {
      found(CPUS, run.ok().equals("cpus 1"), gaps());
    }
  }

  /** A busy machine can only make the writing slower. */
  @Test
  void diskSpeedAndTimeAreLimited() throws Exception {
    write("io.toml", "[limits]\nio = \"1M\"\n");
    CommandResult run = confined(python("load.py") + " io", "--policy", "io.toml");
    if (!refused(IO, run, "io.toml:2")) {
      found(IO, Integer.parseInt(run.ok()) > 1500, gaps());
    }
    confined("sleep 900", "--timeout", "0.5s").exits(124).failsWith("reached its timeout limit");
    found(TIMEOUT, true, gaps());
  }

  @Test
  void aTerminalResizesInterruptsAndSuspends() throws Exception {
    python("screen.py");
    TmuxSession session = closing(new TmuxSession(this));
    session
        .enter("berm run " + String.join(" ", options()) + " python3 screen.py")
        .awaitLine("size 100 30");
    session.resize(90, 25).awaitLine("size 90 25").press("C-c").awaitLine("interrupted");
    session.press("C-z").awaitLine(".*Stopped.*").awaitPrompt().enter("fg").awaitLine("continued");
    assertThat(session.enter("words").awaitLine("read words").status()).isEqualTo(7);
    found(TERMINAL, true, gaps());
  }

  private CommandResult exec(String script, String... options) throws Exception {
    return berm(
        Stream.of(List.of("exec", "box"), List.of(options), List.of("--", "sh", "-c", script))
            .flatMap(List::stream)
            .toArray(String[]::new));
  }

  @Test
  void aHiddenFileThatIsSavedOrMadeLaterIsHiddenToo() throws Exception {
    write(".env", "first\n");
    write(".npmrc", "fund=false\n_auth=made-up\n");
    berm("up", "box").ok();
    closing(() -> berm("down", "box"));
    String script = "cat .env sub/.env plain; true";
    exec("cat .env").ok(); // a guest may cache what it finds
    unconfined("mkdir sub && echo secret | tee new >sub/.env && mv new .env && echo seen >plain")
        .ok();
    assertThat(unconfined(script).ok()).contains("secret");
    String shown = exec(script).ok();
    assertThat(shown).endsWith("seen");
    Map<?, ?> gaps = gaps();
    found(LATE_HIDE, shown.equals("seen"), gaps);
    if (!User.ON_MAC) { // where a hidden file cannot be opened
      String settings = exec("cat .npmrc").ok();
      assertThat(settings).startsWith("fund=false");
      found(HIDE, !settings.contains("made-up"), gaps);
    }
  }

  @Test
  void aLiveSandboxKeepsItsServerAndPublishesIt() throws Exception {
    write("page", "served");
    closing(() -> berm("down", "box"));
    berm("up", "box", "--publish", "8123").ok();
    String server = exec("python3 -m http.server -b 127.0.0.1 8123 >/dev/null 2>&1 & echo $!").ok();
    RunningCommand.until(
        "the page is served",
        () -> unconfined("curl -s http://127.0.0.1:8123/page").out().equals("served"));
    assertThat(exec("echo out; echo err >&2; exit 3"))
        .isEqualTo(new CommandResult(3, "out\n", "err\n"));
    exec("sleep 900 & echo $! >pid; wait", "--timeout", "2s").exits(124);
    exec("kill -0 $(cat pid)").exits(1);
    exec("kill -0 " + server).ok();
    boolean traced = exec(": </proc/" + server + "/mem").status() == 0;
    berm("down", "box").ok();
    unconfined("curl -s http://127.0.0.1:8123/page").exits(7);
    Map<?, ?> gaps = gaps();
    found(LIVE, true, gaps);
    found(PUBLISH, true, gaps);
    found(SEPARATION, !traced, gaps);
  }

  @Test
  void reviewHoldsChangesUntilTheyAreApplied() throws Exception {
    write("old/file", "before\n");
    String rename = "python3 -c 'import os; os.rename(\"old\", \"new\")'";
    CommandResult run =
        confined("echo held >~/own; " + rename + " && echo after >new/file", "--review");
    assertThat(read("old/file")).isEqualTo("before\n");
    assertThat(path("new")).doesNotExist();
    if (!refused(REVIEW, run, "--review")) {
      found(REVIEW, run.status() == 0, gaps());
      if (run.status() != 0) { // the gap: a folder can only be moved by copying
        confined("mv old new && echo after >new/file", "--continue").ok();
      }
      confined("! test -e ~/own").ok();
      berm("apply").ok();
      assertThat(confined("cat ~/own").ok()).isEqualTo("held");
      assertThat(read("new/file")).isEqualTo("after\n");
      assertThat(path("old")).doesNotExist();
    }
  }

  @Test
  void deniedCommandsAndTheSshAgentWorkOrAreRefused() throws Exception {
    write("deny.toml", "commands.deny = [\"touch denied\"]\n");
    CommandResult run = confined("touch denied; touch allowed", "--trace", "--policy", "deny.toml");
    assertThat(path("denied")).doesNotExist();
    if (!refused(TRACE, run, "--trace")) {
      assertThat(berm("log", "--all").ok()).contains("touch allowed");
      found(TRACE, true, gaps());
    }

    env.put("SSH_AUTH_SOCK", base + "/agent");
    start(List.of("/usr/bin/ssh-agent", "-D", "-a", base + "/agent")).awaitOutput("SSH_AUTH_SOCK");
    run = confined("ssh-add -l", "--ssh-agent");
    if (!refused(SSH_AGENT, run, "--ssh-agent")) {
      found(SSH_AGENT, run.out().contains("no identities"), gaps());
    }
  }

  @Test
  void nothingOutlivesAKilledBerm() throws Exception {
    String daemon =
        "python3 -c 'import os, time; os.fork() and os._exit(0); os.setsid(); time.sleep(900)' ";
    RunningCommand run =
        startConfined(daemon + base + "; echo up; sleep 900 # " + base).awaitOutput("up");
    List<ProcessHandle> tree =
        Stream.concat(run.handle().descendants(), processes().stream()).toList();
    run.close();
    Processes.awaitEnd(tree.stream().filter(process -> !mayStay(process)).toList());
    found(CLEANUP, true, gaps());
  }

  /** Whether a process is an engine's own service. */
  boolean mayStay(ProcessHandle process) {
    return false;
  }
}
