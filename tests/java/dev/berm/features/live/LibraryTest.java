package dev.berm.features.live;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.BermException;
import dev.berm.api.Change;
import dev.berm.api.Command;
import dev.berm.api.Diff;
import dev.berm.api.Event;
import dev.berm.api.HeldChanges;
import dev.berm.api.Policy;
import dev.berm.api.Question;
import dev.berm.api.Run;
import dev.berm.api.Sandbox;
import dev.berm.api.Step;
import dev.berm.api.Undo;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.InOwnJvm;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RootFolders;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;

/** The public API alone, as a program of the user's calls it. */
@OneUser
class LibraryTest extends GatewayFixture {
  @BeforeEach
  void prepare() throws Exception {
    write("~/.ssh/key", "made-up");
    write("~/data/set", "data");
    write("kept", "one\n\n\n\n\ntwo\n");
    commitAll();
    http(this::echo);
    https(this::echo);
  }

  private Policy.Builder builder() {
    return Policy.builder(project);
  }

  private static Command sh(String script) {
    return Command.of("sh", "-c", script);
  }

  @InOwnJvm
  void aProgramCanRunInTheForegroundTwice() throws Exception {
    for (int status : List.of(3, 4)) {
      List<String> command = List.of("sh", "-c", "exit " + status);
      assertThat(Sandbox.runInForeground(builder().build(), command, _ -> {}, _ -> {}))
          .isEqualTo(status);
    }
  }

  @InOwnJvm
  void aFolderCanBeTheSystem() throws Exception {
    Policy policy = builder().option("--rootfs=" + RootFolders.SHARED).build();
    try (Sandbox sandbox = Sandbox.open(policy)) {
      assertThat(sandbox.run(sh("ls /usr/bin")).output().lines())
          .containsExactlyInAnyOrder(RootFolders.SHARED.resolve("usr/bin").toFile().list());
    }
  }

  @InOwnJvm
  void runReturnsTheOutputAndTheStatus() throws Exception {
    try (Sandbox sandbox = RunningCommand.onThreadThatEnds(() -> Sandbox.open(builder().build()))) {
      byte[] large = new byte[3 << 20];
      new Random(1).nextBytes(large);
      var echoed = sandbox.run(sh("cat; echo error >&2; exit 3").input(large));
      assertThat(Arrays.equals(echoed.outputBytes(), large)).isTrue();
      assertThat(List.of(echoed.status(), echoed.errors(), echoed.isCut()))
          .containsExactly(3, "error\n", false);
      assertThat(sandbox.run(Command.of("true").input(large)).status()).isZero();
      assertThat(sandbox.run(sh("echo 1; echo 2 >/dev/stderr; echo 3").mergeErrors()).output())
          .isEqualTo("1\n2\n3\n");

      var cut = sandbox.run(sh("seq 1000000").outputLimit(4));
      assertThat(List.of(cut.status(), cut.output(), cut.isCut()))
          .containsExactly(0, "1\n2\n", true);
      assertThat(sandbox.run(sh("echo $PWD $A").in(Path.of("/tmp")).variable("A", "b")).output())
          .isEqualTo("/tmp b\n");

      sandbox.run(sh("(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch printed) &"));
      assertThat(sandbox.run(sh("touch go; until [ -e printed ]; do sleep 0.02; done")).status())
          .isZero();

      assertThatThrownBy(() -> sandbox.run("missing"))
          .isInstanceOfSatisfying(BermException.class, e -> assertThat(e.status()).isEqualTo(127));
      assertThatThrownBy(() -> sandbox.run(Command.of("true").in(Path.of("nowhere"))))
          .hasMessageContaining("nowhere");
      assertThatThrownBy(() -> sandbox.run("echo", "a\0b")).hasMessageContaining("NUL");
      assertThatThrownBy(sandbox::run).hasMessageContaining("empty");
    }
  }

  @InOwnJvm
  void startReturnsAWorkingProcess() throws Exception {
    try (Sandbox sandbox = Sandbox.open(builder().build())) {
      Process process =
          sandbox.start(sh("while read line; do echo got $line; done; echo bye >&2; exit 5"));
      process.outputWriter().append("one\n").flush();
      assertThat(process.inputReader().readLine()).isEqualTo("got one");
      assertThat(process.info().commandLine().orElseThrow()).contains("while read line");
      assertThat(process.waitFor(Duration.ofMillis(1))).isFalse();
      assertThatThrownBy(process::exitValue).isInstanceOf(IllegalThreadStateException.class);
      process.outputWriter().append("two\n").close();
      assertThat(process.onExit().get().exitValue()).isEqualTo(5);
      assertThat(process.inputReader().lines()).containsExactly("got two");
      assertThat(process.errorReader().lines()).containsExactly("bye");

      Process endless = sandbox.start(Command.of("yes"));
      endless.getInputStream().close();
      assertThat(endless.waitFor()).isEqualTo(141);

      Process parent = sandbox.start(sh("sleep 600 & echo left"));
      assertThat(new String(parent.getInputStream().readAllBytes(), UTF_8)).isEqualTo("left\n");
      assertThatThrownBy(() -> sandbox.start(Command.of("missing")))
          .hasMessageContaining("not found");
    }
  }

  private static List<ProcessHandle> sleeping() {
    return ProcessHandle.current()
        .descendants()
        .filter(process -> Processes.runs(process, "sleep"))
        .toList();
  }

  private static void awaitSleepers(int count) throws Exception {
    RunningCommand.until(count + " sleep", () -> sleeping().size() == count);
  }

  @InOwnJvm
  void aTimeoutOrDestroyEndsOnlyThatCommandsTree() throws Exception {
    Command tree = sh("trap 'exit 9' TERM; (setsid sleep 600 &); sleep 600 & wait");
    Sandbox sandbox = Sandbox.open(builder().build());
    sandbox.run(sh("sleep 600 &"));
    awaitSleepers(1);
    List<ProcessHandle> bystander = sleeping();

    var late = sandbox.run(tree.timeout(Duration.ofMillis(300)));
    assertThat(List.of(late.status(), late.timedOut())).containsExactly(124, true);
    assertThat(sleeping()).isEqualTo(bystander);

    for (boolean forcibly : List.of(false, true)) {
      Process process = sandbox.start(tree);
      awaitSleepers(3);
      if (forcibly) {
        process.destroyForcibly();
      } else {
        process.destroy();
      }
      assertThat(process.waitFor()).isEqualTo(forcibly ? 137 : 9);
      assertThat(sleeping()).isEqualTo(bystander);
    }

    FutureTask<Object> call = new FutureTask<>(() -> sandbox.run(tree));
    Thread caller = Thread.ofVirtual().start(call);
    awaitSleepers(3);
    caller.interrupt();
    assertThatThrownBy(call::get).hasCauseInstanceOf(InterruptedException.class);
    assertThat(sleeping()).isEqualTo(bystander);

    Process last = sandbox.start(tree);
    awaitSleepers(3);
    sandbox.close();
    sandbox.close();
    assertThat(last.waitFor()).isEqualTo(9);
    assertThat(ProcessHandle.current().descendants()).isEmpty();
    assertThat(sandbox.isOpen()).isFalse();
    assertThatThrownBy(() -> sandbox.run("true"))
        .hasMessage("the sandbox has ended: it was closed");

    try (Sandbox brief = Sandbox.open(builder().option("--timeout=1s").build())) {
      brief.awaitEnd(Duration.ofDays(1));
      assertThatThrownBy(() -> brief.run("true")).hasMessageContaining("timeout limit of 1s");
    }
  }

  @InOwnJvm
  void aPolicyAnswersWhatTheSandboxEnforces() throws Exception {
    Path key = home.resolve(".ssh/key");
    Policy policy =
        builder()
            .read(Path.of("../data"))
            .protect("kept")
            .allowHost("allowed.test")
            .toml("env.set.A = 'b'")
            .build();
    assertThat(policy.mayRead(home.resolve("data/set")).isAllowed()).isTrue();
    assertThat(policy.mayRead(key).rule()).contains("credentials are hidden");
    assertThat(policy.mayWrite(Path.of("kept")).rule()).contains("files.protect", "Policy.Builder");
    assertThat(policy.mayConnect("other.test", 443).remedy())
        .hasValue("network.allow = [\"other.test\"]");
    assertThat(Files.readString(key)).isEqualTo("made-up");
    try (Sandbox sandbox = Sandbox.open(policy)) {
      assertThat(sandbox.run(sh("cat ~/data/set; echo $A")).output()).isEqualTo("datab\n");
      assertThat(sandbox.run("cat", key.toString()).errors()).contains("No such file");
      assertThat(sandbox.run("touch", "kept").errors()).contains("Read-only");
    }
    assertThatThrownBy(() -> builder().toml("\nnetwork.alow = []"))
        .hasMessageContaining(":2: unknown key");
    assertThatThrownBy(() -> builder().option("--memory")).hasMessageContaining("needs a value");
    assertThatThrownBy(() -> builder().option("--trace=false")).hasMessageContaining("no value");
    assertThatThrownBy(() -> builder().option("--raed=x")).hasMessageContaining("no option");
    assertThatThrownBy(() -> Sandbox.open(builder().allowHost("a b").build()))
        .isInstanceOf(BermException.class);
    assertThatThrownBy(() -> Sandbox.open(Policy.builder(home).build()))
        .hasMessageContaining("home folder");
    Files.writeString(project.resolve("berm.toml"), "network.allow = ['other.test']");
    assertThatThrownBy(() -> Sandbox.open(policy)).hasMessageContaining("berm trust");
  }

  @InOwnJvm
  void aListenerSeesEventsAndAnswersQuestions() throws Exception {
    List<Event> events = new CopyOnWriteArrayList<>();
    Run run;
    try (Sandbox sandbox =
        Sandbox.open(builder().option("--network=ask").build(), "my agent", _ -> {})) {
      run = sandbox.asRun();
      sandbox.listen(events::add);
      Process curl = sandbox.start(Command.of("curl", "-sS", "allowed.test/a"));
      RunningCommand.until(
          "it asks", () -> events.stream().anyMatch(event -> event.kind().equals("question")));
      Question question = run.questions().getFirst();
      assertThat(question).hasToString("allowed.test:80");
      run.answer(question.number(), Question.Answer.RUN);
      assertThat(curl.inputReader().lines()).containsExactly("GET /a");

      run.deny("allowed.test");
      assertThat(sandbox.run("curl", "allowed.test/b").notes())
          .singleElement()
          .asString()
          .contains("refused allowed.test");
      assertThat(sandbox.run("true").notes()).isEmpty();
    }
    assertThat(events).extracting(Event::kind).startsWith("start", "plan", "call").endsWith("exit");
    assertThat(events).anyMatch(Event::isDenied);
    assertThat(run.isLive()).isFalse();
    assertThat(Run.all().getFirst().start().orElseThrow().fields())
        .containsEntry("command", List.of("my", "agent"));
  }

  @InOwnJvm
  void heldChangesAreAppliedOrDiscarded() throws Exception {
    Run run;
    try (Sandbox sandbox = Sandbox.open(builder().review().build(), "review", _ -> {})) {
      run = sandbox.asRun();
      sandbox.run(sh("mkdir new; echo text >new/file; touch junk .envrc; sed -i s/one/ONE/ kept"));
      Files.writeString(project.resolve("kept"), "one\n\n\n\n\nTWO\n");
    }
    assertThat(project.resolve("new")).doesNotExist();
    try (HeldChanges held = run.changes()) {
      List<Change> all = held.list();
      assertThat(all)
          .map(Change::toString)
          .containsExactly(
              "added .envrc", "added junk", "modified kept", "added new", "added new/file");
      assertThat(held.patch(all, 10_000)).contains("+text");
      assertThatThrownBy(() -> held.apply(all)).hasMessageContaining("needs your consent");
      assertThatThrownBy(() -> held.apply(all.subList(2, 5))).hasMessageContaining("has changed");
      assertThat(project.resolve("new")).doesNotExist();

      assertThat(held.apply(List.of(all.get(2), all.get(4)), HeldChanges.Consent.MERGE)).hasSize(3);
      assertThat(held.discard(all.subList(1, 2))).hasSize(1);
      assertThatThrownBy(() -> held.apply(all.subList(1, 2))).hasMessageContaining("not held");
      assertThat(held.list()).singleElement().matches(Change::isProtected);
    }
    assertThat(project.resolve("kept")).hasContent("ONE\n\n\n\n\nTWO");
    assertThat(project.resolve("new/file")).hasContent("text");
  }

  @InOwnJvm
  void stepsAreListedAndUndone() throws Exception {
    Run run;
    try (Sandbox sandbox = Sandbox.open(builder().build())) {
      run = sandbox.asRun();
      assertThat(run.steps()).isEmpty();
      sandbox.run(sh("echo text >new; echo text >both"));
      sandbox.run(sh("git add new; git -c user.name=a -c user.email=a@a.test commit -qm subject"));
      sandbox.run(sh("rm kept"));
      try (Diff diff = run.diff()) {
        assertThat(diff.list().stream().filter(change -> !change.isInGitFolder()))
            .map(Change::toString)
            .containsExactly("added both", "deleted kept", "added new");
        assertThat(diff.patch(diff.list(), 10_000)).contains("-two", "+text");
        assertThat(diff.report(false)).contains("\"held\":false", "subject");
      }
      try (Undo undo = run.undoTo(2)) {
        assertThat(undo.carryOut(undo.list())).map(Change::toString).containsExactly("added kept");
      }
    }
    List<Step> steps = run.steps();
    assertThat(steps).map(Step::number).containsExactly(1, 2, 3);
    assertThat(steps.get(1).commits()).map(Step.Commit::subject).containsExactly("subject");
    assertThat(steps.get(2).command()).isEqualTo("rm kept");
    assertThat(steps.get(2).files()).containsExactly(new Step.File("kept", Change.Kind.DELETED));
    assertThat(project.resolve("kept")).exists();
    assertThatThrownBy(() -> run.undoTo(4)).hasMessageContaining("only 3 steps");
    assertThatThrownBy(() -> run.undoTo(-1)).hasMessageContaining("no step");

    String seen;
    try (Undo undo = run.undo()) {
      seen = undo.fingerprint();
    }
    Files.writeString(project.resolve("both"), "the user's");
    try (Undo undo = run.undo()) {
      List<Change> all = undo.list();
      assertThat(undo.fingerprint()).isNotEqualTo(seen);
      assertThatThrownBy(() -> undo.carryOut(all)).hasMessageContaining("has changed");
      assertThat(project.resolve("new")).exists();
      undo.carryOut(all, Undo.Consent.REST);
      assertThatThrownBy(() -> undo.carryOut(all)).hasMessageContaining("list them again");
    }
    assertThat(project.resolve("new")).doesNotExist();
    assertThat(project.resolve("both")).hasContent("the user's");
    try (HeldChanges held = run.changes()) {
      held.apply(held.list());
    }
    assertThat(project.resolve("new")).hasContent("text");
    assertThat(project.resolve("kept")).doesNotExist();
  }

  @InOwnJvm
  void undoWorksBesideOtherHeldChanges() throws Exception {
    Run run;
    try (Sandbox sandbox = Sandbox.open(builder().build())) {
      run = sandbox.asRun();
      sandbox.run(sh("touch a b; echo true >.envrc"));
    }
    try (Undo undo = run.undoTo(0)) {
      undo.carryOut(undo.list().stream().filter(change -> change.name().equals("a")).toList());
    }
    assertThat(project.resolve("a")).doesNotExist();
    assertThat(project.resolve("b")).exists();
    try (Diff held = run.heldDiff()) {
      assertThat(held.list()).map(Change::name).containsExactly(".envrc", "a");
    }
    for (String name : List.of("a", ".envrc")) {
      try (HeldChanges held = run.changes()) {
        assertThat(held.apply(held.list(), HeldChanges.Consent.PROTECTED))
            .map(Change::name)
            .containsExactly(name);
      }
      assertThat(project.resolve(name)).exists();
    }
  }

  /** This JVM's threads, and its own and its descendants' descriptors, by kind. */
  private static Map<String, Long> holdings() {
    List<String> held = new ArrayList<>();
    Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().descendants())
        .forEach(process -> {
          held.add("process");
          FilePath fds = FilePath.of("/proc/" + process.pid() + "/fd");
          NoFollowFiles.listIfPossible(fds).stream()
              .flatMap(entry -> NoFollowFiles.readLink(fds.child(entry.name())).stream())
              .filter(target -> !target.endsWith(".jar")) // classes are loaded late
              .forEach(target -> held.add(target.replaceAll("\\d", "")));
        });
    // Idle threads of pools end by themselves.
    Thread.getAllStackTraces().keySet().stream()
        .filter(thread ->
            !thread.getName().equals("berm-call")
                || thread.getState() != Thread.State.TIMED_WAITING)
        .filter(thread -> !thread.getName().startsWith("ForkJoinPool"))
        .forEach(_ -> held.add("thread"));
    return held.stream().collect(Collectors.groupingBy(kind -> kind, Collectors.counting()));
  }

  private static void awaitNoMoreThan(Map<String, Long> before) throws InterruptedException {
    Map<String, Long> more = Map.of();
    for (int round = 0; round < 600 && (round == 0 || !more.isEmpty()); round++) {
      Thread.sleep(50);
      more = new HashMap<>(holdings());
      more.entrySet().removeIf(kind -> kind.getValue() <= before.getOrDefault(kind.getKey(), 0L));
    }
    assertThat(more).as("what has grown since %s", before).isEmpty();
  }

  @InOwnJvm
  void manyCallersLeakNothing() throws Exception {
    try (Sandbox sandbox = Sandbox.open(builder().build())) {
      sandbox.start(Command.of("true")).waitFor();
      sandbox.asRun().questions(); // its socket is opened late
      Map<String, Long> before = holdings();
      try (ExecutorService callers = Executors.newFixedThreadPool(64)) {
        CyclicBarrier together = new CyclicBarrier(64);
        List<Callable<Object>> calls = new ArrayList<>();
        IntStream.range(0, 64)
            .forEach(caller ->
                calls.add(() -> {
                  together.await();
                  for (int round = 0; round < 5; round++) {
                    String mark = caller + "." + round;
                    var result =
                        sandbox.run(
                            sh("cat; echo e" + mark + " >&2; exit " + caller)
                                .input(mark.getBytes(UTF_8)));
                    assertThat(List.of(result.output(), result.errors(), result.status()))
                        .containsExactly(mark, "e" + mark + "\n", caller);
                    assertThat(sandbox.start(sh("echo unread; exit " + caller)).waitFor())
                        .isEqualTo(caller);
                    assertThatThrownBy(() -> sandbox.run("missing"))
                        .isInstanceOf(BermException.class);
                  }
                  return caller;
                }));
        for (Future<Object> call : callers.invokeAll(calls)) {
          call.get();
        }
      }
      awaitNoMoreThan(before);
    }
  }

  @InOwnJvm
  void manySandboxesLeakNothing() throws Exception {
    Policy policy =
        builder()
            .toml(GatewayFixture.ALLOW + GatewayFixture.TOKEN)
            .option("--trace")
            .option("--publish=18473")
            .build();
    Logger logger = Logger.getLogger("");
    int handlers = logger.getHandlers().length;
    Map<String, Long> before = Map.of();
    for (int round = 0; round < 4; round++) {
      try (Sandbox sandbox = Sandbox.open(policy)) {
        assertThat(sandbox.run("curl", "-sS", "https://allowed.test/a").output())
            .isEqualTo("GET /a");
        sandbox.share("shared");
      }
      if (round == 0) {
        RunningCommand.until(
            "its threads end",
            () ->
                Thread.getAllStackTraces().keySet().stream()
                    .noneMatch(
                        thread -> thread.getName().matches("http.*|berm.*|global.*|Thread-.*")));
        before = holdings();
      }
    }
    awaitNoMoreThan(before);
    assertThat(logger.getHandlers()).hasSize(handlers).isNotEmpty();
  }

  @InOwnJvm
  void aQuestionMakesNoWorkTree() throws Exception {
    Policy policy = builder().option("--worktree=a").build();
    assertThatThrownBy(() -> policy.mayWrite(Path.of("kept")))
        .hasMessageContaining("no work tree \"a\" yet");
    assertThat(project.resolve(".git/refs/heads/a")).doesNotExist();
    assertThat(home.resolve(".local/share/berm-worktrees")).doesNotExist();

    Sandbox.open(policy).close();
    assertThat(project.resolve(".git/refs/heads/a")).exists();
    assertThat(policy.mayWrite(project.resolve("kept")).isAllowed()).isFalse();
    assertThat(builder().build().mayWrite(project.resolve("kept")).isAllowed()).isTrue();
  }
}
