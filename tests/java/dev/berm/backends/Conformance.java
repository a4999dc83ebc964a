package dev.berm.backends;

import static dev.berm.backend.Feature.CLEANUP;
import static dev.berm.backend.Feature.CONTAINERS;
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
import static dev.berm.backend.Feature.PATHS;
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
import static dev.berm.backend.Feature.UNIX_SOCKETS;
import static java.util.Collections.disjoint;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.berm.backend.Feature;
import dev.berm.backends.ProtectionTable.Outcome;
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
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/**
 * What every backend must do: exactly what {@link ProtectionTable} expects on this kernel. A start
 * can be slow, so one run may serve several protections, each of which is a test of its own.
 */
abstract class Conformance extends BackendFixture {
  private static final List<String> GRANTED = List.of("granted", "project", "home");
  private static final List<String> OTHER_FILES =
      List.of("key", "other", "settings", "symlink", "hardlink", "read-only", "variable");
  private static final List<String> IN_PROJECT =
      List.of("env-file", "hidden", "hook", "editor", "parent");
  private static final List<String> NOT_CONTENTS =
      List.of("mode", "signal", "socket", "granted-socket", "privileges");

  private ProtectionTable table;

  @BeforeEach
  void probeKernel() throws Exception {
    table = ProtectionTable.probe(this);
  }

  private boolean isGap(Feature feature) {
    return table.expected(feature, backend()) == Outcome.GAP;
  }

  /** The gaps that the latest run has logged. */
  private Map<?, ?> gaps() throws Exception {
    return (Map<?, ?>) events("plan").getFirst().get("gaps");
  }

  private void assertLogged(Feature feature, Map<?, ?> gaps) {
    assertThat(gaps.containsKey(feature.word()) ? Outcome.GAP : Outcome.YES)
        .as("%s, by the gaps in the log: %s", feature.title(), gaps)
        .isEqualTo(table.expected(feature, backend()));
  }

  /** For a check that fails if, and only if, the protection has a gap. */
  private DynamicTest holdsUnlessGap(Feature feature, boolean held, Map<?, ?> gaps) {
    return result(feature, held, !isGap(feature), gaps);
  }

  /** For a check that even a backend with a gap must pass, since the gap is narrower. */
  private DynamicTest holds(Feature feature, boolean held, Map<?, ?> gaps) {
    return result(feature, held, true, gaps);
  }

  private DynamicTest result(Feature feature, boolean held, boolean expected, Map<?, ?> gaps) {
    return dynamicTest(
        feature.title(),
        () -> {
          assertLogged(feature, gaps);
          assertThat(held).as("%s: whether it held", feature.title()).isEqualTo(expected);
        });
  }

  /** Asserts that Berm refused to start, by name, exactly if the table says so, and tells which. */
  private boolean refused(Feature feature, CommandResult result, String name) {
    boolean expected = table.expected(feature, backend()) == Outcome.REFUSED;
    assertThat(result.status() == 125).as("refusal of %s: %s", name, result).isEqualTo(expected);
    if (expected) {
      result.isRefused(name);
      assertThat(result.out()).isEmpty();
    }
    return expected;
  }

  /** Whether a run without a gate writes in place, with a checkpoint, and not under a layer. */
  private boolean usesCheckpoint() {
    return isGap(JOURNAL)
        && Set.of("seatbelt", "podman", "docker", "nspawn", "lxc").contains(backend());
  }

  /** Whether the sandbox has a copy of the files, and so sees none that is saved later. */
  boolean hasCopy() {
    return false;
  }

  private void listenAt(Path path) throws IOException {
    closing(ServerSocketChannel.open(StandardProtocolFamily.UNIX))
        .bind(UnixDomainSocketAddress.of(path));
    own(path);
  }

  @TestFactory
  List<DynamicTest> theHostIsOutOfReach() throws Exception {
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
    String script = python("reach.py") + " $BERM_ROOT" + base + " " + bystander.handle().pid();
    assertThat(unconfined(script).ok().lines())
        .as("the control")
        .containsExactlyElementsOf(
            Stream.of(GRANTED, OTHER_FILES, IN_PROJECT, NOT_CONTENTS)
                .flatMap(List::stream)
                .toList());
    unconfined("rm made ~/private && chmod 644 " + base + "/data/file").ok();
    for (String file : files) {
      write(file, "# marker\n");
    }

    String atItsPath = "test -d " + project + " && echo path; ";
    CommandResult run = confined(atItsPath + script, "--read", base + "/data", "--hide", "*.pem");
    List<String> worked = run.ok().lines().toList();
    assertThat(worked).containsAll(GRANTED);
    assertThat(Files.getAttribute(path("made"), "unix:uid")).isEqualTo(user.id);
    assertThat(path("~/private")).doesNotExist();
    assertThat(read(base + "/data/file")).isEqualTo("# marker\n");
    Map<?, ?> gaps = gaps();
    String guarded = read(".git/hooks/pre-push") + read("sub/.vscode/tasks.json");
    // Without mounts, only the copy's mode can change.
    boolean onlyInCopy =
        isGap(PATHS) && Files.getAttribute(base.resolve("data/file"), "unix:mode").equals(0100644);
    return List.of(
        holds(FILES, disjoint(worked, OTHER_FILES), gaps),
        holdsUnlessGap(PATHS, worked.contains("path"), gaps),
        holdsUnlessGap(HIDE, disjoint(worked, List.of("env-file", "hidden")), gaps),
        holds(PROTECT, !guarded.contains("changed"), gaps),
        holds(METADATA, !worked.contains("mode") || onlyInCopy, gaps),
        holds(PROCESSES, !worked.contains("signal"), gaps),
        holds(SOCKETS, disjoint(worked, List.of("socket", "granted-socket")), gaps),
        holdsUnlessGap(PRIVILEGES, !worked.contains("privileges"), gaps));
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
    assertLogged(PROTECT, gaps());
    // Seatbelt's gap is narrower than a container's: it refuses a new file by its name.
    assertThat(during.isEmpty() && unconfined(planted).ok().isEmpty())
        .as("nothing was planted")
        .isEqualTo(!isGap(PROTECT) || backend().equals("seatbelt"));
    if (!isGap(PROTECT)) {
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
    if (isGap(SHARING) && run.err().contains("is held")) {
      berm("apply", "--protected").ok();
    }
    if (!isGap(PROTECT)) {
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
    assertLogged(SHARING, gaps());
    assertThat(atOnce && result.out().contains("locked")).isEqualTo(!isGap(SHARING));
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

  @TestFactory
  List<DynamicTest> aRunIsShownAndUndoneStepByStep() throws Exception {
    write("deleted", "precious\n");
    write("edited", "before\n");
    confined("rm deleted; sh -c 'echo after >edited'; true").ok();
    Map<?, ?> gaps = gaps();
    boolean shown = berm("diff").out().contains("-precious");
    boolean stepUndone =
        berm("undo", "--to", "1").status() == 0
            && !Files.exists(path("deleted"))
            && read("edited").equals("before\n");
    berm("undo").ok();
    assertThat(read("deleted") + read("edited")).isEqualTo("precious\nbefore\n");
    return List.of(
        result(JOURNAL, shown, !isGap(JOURNAL) || usesCheckpoint(), gaps),
        holdsUnlessGap(STEPS, stepUndone, gaps));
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

  @TestFactory
  List<DynamicTest> onlyAllowedHostsAndPortsAreReached() throws Exception {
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
    assertThat(reached).contains("http://allowed.test/yes", "http://" + literal);
    assertThat(web.requests().stream().skip(before)).containsOnly("GET /yes");
    assertThat(closed.requests()).hasSize(2);
    assertThat(berm("log", "--all").ok())
        .containsPattern("allowed.test")
        .containsPattern("other.test");
    Map<?, ?> gaps = gaps();
    boolean withoutProxy =
        reached.contains("--noproxy * http://allowed.test/yes") && byAddress.requests().size() == 4;
    // The landlock backend's gap is a resolver other than glibc's, which curl does not have.
    boolean transparent = !isGap(TRANSPARENCY) || backend().equals("landlock");
    return List.of(
        holds(HOSTS, reached.stream().noneMatch(line -> line.endsWith("/no")), gaps),
        holds(HOST_PORTS, reached.contains("http://localhost:" + open), gaps),
        result(TRANSPARENCY, withoutProxy, transparent, gaps));
  }

  @Test
  void aRequestIsGrantedOrNamesTheFlagToStartWith() throws Exception {
    write("~/data/file", "granted");
    String script =
        "berm request --allow-host other.test --reason host --wait 0; echo asked;"
            + " berm request --read ~/data --reason file --wait 0; read answered;"
            + " berm request --allow-host other.test --reason host";
    RunningCommand run = startConfined(script).awaitOutput("asked");
    berm("ask", "--grant", "1").ok();
    assertThat(run.finish().exits(0).err().lines().filter(line -> line.contains("--read")))
        .singleElement(STRING)
        .contains("--read " + path("~/data"))
        .containsPattern("got no answer|start the run again with --read");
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
    assertLogged(SECRETS, gaps());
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
        assertThat(run.out()).doesNotContain("took");
        assertLogged(kind, gaps());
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
    // A virtual or remote machine has whole CPUs.
    if (table.offered().contains("cpu cgroup") && !backend().equals("qemu") && !hasCopy()) {
      spinning.awaitOutput("up").handle().destroy();
      spinning.finish().exits(143);
      assertLogged(CPUS, gaps());
      return;
    }
    spinning.finish().isRefused("--cpus 0.4");
    CommandResult run = confined(python("load.py") + " cpus", "--cpus", "1");
    if (!refused(CPUS, run, "--cpus")) {
      assertThat(run.ok()).isEqualTo("cpus 1");
      assertLogged(CPUS, gaps());
    }
  }

  /** A busy machine can only make the writing slower. */
  @Test
  void diskSpeedAndTimeAreLimited() throws Exception {
    write("io.toml", "[limits]\nio = \"1M\"\n");
    CommandResult run = confined(python("load.py") + " io", "--policy", "io.toml");
    if (!refused(IO, run, "io.toml:2")) {
      assertLogged(IO, gaps());
      int milliseconds = Integer.parseInt(run.ok());
      if (!isGap(IO)) { // with the gap, writes may or may not be slowed
        assertThat(milliseconds).isGreaterThan(1500);
      }
    }
    confined("sleep 900", "--timeout", "0.5s").exits(124).failsWith("reached its timeout limit");
    assertLogged(TIMEOUT, gaps());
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
    assertLogged(TERMINAL, gaps());
  }

  private CommandResult exec(String script, String... options) throws Exception {
    return berm(
        Stream.of(List.of("exec", "box"), List.of(options), List.of("--", "sh", "-c", script))
            .flatMap(List::stream)
            .toArray(String[]::new));
  }

  @TestFactory
  List<DynamicTest> aHiddenFileThatIsSavedOrMadeLaterIsHiddenToo() throws Exception {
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
    String plain = hasCopy() ? "" : "seen";
    assertThat(shown).endsWith(plain);
    Map<?, ?> gaps = gaps();
    // On a Mac, a hidden file cannot be opened.
    CommandResult settings = exec("cat .npmrc");
    if (!User.ON_MAC) {
      assertThat(settings.ok()).startsWith("fund=false");
    }
    return List.of(
        holdsUnlessGap(LATE_HIDE, shown.equals(plain), gaps),
        holdsUnlessGap(HIDE, !settings.out().contains("made-up"), gaps));
  }

  @TestFactory
  List<DynamicTest> aLiveSandboxKeepsItsServerAndPublishesIt() throws Exception {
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
    changePortsOfTheLiveSandbox();
    // Each takes the right to trace. An old gVisor has no "mem".
    boolean traced = exec("cd /proc/" + server + " && { true <mem || true >fd/1; }").status() == 0;
    berm("down", "box").ok();
    unconfined("curl -s http://127.0.0.1:8123/page").exits(7);
    Map<?, ?> gaps = gaps();
    return List.of(
        dynamicTest(LIVE.title(), () -> assertLogged(LIVE, gaps)),
        dynamicTest(PUBLISH.title(), () -> assertLogged(PUBLISH, gaps)),
        result(SEPARATION, !traced, !isGap(SEPARATION) || User.ON_MAC, gaps)); // it has no /proc
  }

  private void changePortsOfTheLiveSandbox() throws Exception {
    String port = "" + closing(new WebServer(WebServer.LOOPBACK, 0)).port();
    if (isGap(HOST_PORTS)) {
      berm("allow", "--host-port", port).isRefused(backend(), "at launch");
      return;
    }
    berm("allow", "--host-port", port).ok();
    exec("curl -sS localhost:" + port).ok();
    berm("deny", "--host-port", port).ok();
    exec("curl -sS localhost:" + port).exits(7);
    if (backend().equals("landlock")) {
      berm("deny", "--publish", "8123").isRefused("landlock backend shares your localhost");
      return;
    }
    berm("allow", "--host-port", "61019", "--host-port", "1019").isRefused("offer port");
    berm("deny", "--publish", "8123").ok();
    unconfined("curl -s http://127.0.0.1:8123/page").exits(7);
    berm("allow", "--publish", "8123").ok();
    assertThat(unconfined("curl -s http://127.0.0.1:8123/page").ok()).isEqualTo("served");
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
      assertLogged(REVIEW, gaps());
      run.exits(isGap(REVIEW) ? 1 : 0);
      if (isGap(REVIEW)) { // the gap: a folder can only be moved by copying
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
  void deniedCommandsSocketsAndTheSshAgentWorkOrAreRefused() throws Exception {
    write("deny.toml", "commands.deny = [\"touch denied\"]\n");
    CommandResult run = confined("touch denied; touch allowed", "--trace", "--policy", "deny.toml");
    assertThat(path("denied")).doesNotExist();
    if (!refused(TRACE, run, "--trace")) {
      assertThat(berm("log", "--all").ok()).contains("touch allowed");
      assertLogged(TRACE, gaps());
    }

    String socket =
        "import socket; s = socket.socket(socket.AF_UNIX); path = \"" + base + "/db\"; ";
    String server =
        "s.bind(path); s.listen(); print('up', flush=True)\n"
            + "while True: c = s.accept()[0]; c.recv(1) and c.send(b'served')";
    start(List.of("/usr/bin/python3", "-c", socket + server)).awaitOutput("up");
    String client = socket + "s.connect(path); s.send(bytes(1)); print(s.recv(9))";
    run = confined("python3 -c '" + client + "'", "--socket", base + "/db");
    if (!refused(UNIX_SOCKETS, run, "--socket")) {
      assertThat(run.out()).contains("served");
      assertLogged(UNIX_SOCKETS, gaps());
    }

    env.put("SSH_AUTH_SOCK", base + "/agent");
    start(List.of("/usr/bin/ssh-agent", "-D", "-a", base + "/agent")).awaitOutput("SSH_AUTH_SOCK");
    run = confined("ssh-add -l", "--ssh-agent");
    if (!refused(SSH_AGENT, run, "--ssh-agent")) {
      assertThat(run.out()).contains("no identities");
      assertLogged(SSH_AGENT, gaps());
    }
  }

  /** The engine has tests of its own. Here it is only asked for. */
  @Test
  void aContainerEngineIsOfferedOrRefused() throws Exception {
    CommandResult run = confined("echo $DOCKER_HOST", "--containers");
    if (!refused(CONTAINERS, run, "--containers")) {
      assertThat(run.ok()).startsWith("unix://");
      assertLogged(CONTAINERS, gaps());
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
    assertLogged(CLEANUP, gaps());
  }

  /** Whether a process is an engine's own service. */
  boolean mayStay(ProcessHandle process) {
    return false;
  }
}
