package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GitKind;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.ReviewFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.state.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded work on files and git, beside a user who edits other files, is undone to each step. */
@OneUser
class RandomUndoTest extends ReviewFixture {
  private static final int STEPS = 6;
  private static final List<String> GIT =
      List.of(
          "git add -A",
          "git add -A; git commit -m c$$",
          "git add -A; git commit -m c$$",
          "git commit -a --amend -m a$$",
          "git checkout -B b%d",
          "git checkout b%d",
          "git branch -D b%d",
          "git tag -f t%d",
          "git reset --hard HEAD~",
          "git reset --hard; git clean -fdx -e user",
          "git stash",
          "git stash pop",
          "git rm -r --cached %d",
          "git gc --prune=now",
          "git pack-refs --all");

  private GitKind kind;
  private Random random;
  private String usersText = "";

  private void begin(int seed) throws Exception {
    kind = List.of(GitKind.values()).get(seed % 3);
    random = new Random(seed);
    write("user/notes", "");
    outside(
        "git init -q -b main; git config user.name A; git config user.email a@example.com; git config gc.autoDetach false; printf '/user\\n/4\\n' >.git/info/exclude\n"
            + work(40)
            + work(40)
            + "git add -A; git commit -qm start;"
            + work(20));
  }

  private String work(int length) {
    StringBuilder script = new StringBuilder();
    for (int part = 0; part < 3; part++) {
      script.append(RandomChangesTest.script(random, length / 3));
      script.append("ln -fT %d/a %d/b\n".formatted(1 + random.nextInt(4), 1 + random.nextInt(4)));
      script
          .append(GIT.get(random.nextInt(GIT.size())).formatted(1 + random.nextInt(2)))
          .append('\n');
    }
    return script + "true\n";
  }

  private String outside(String script) throws Exception {
    return unconfined(kind.script(script)).ok();
  }

  /** The files, refs, stashes and index. Git need not store the empty tree, though fsck says so. */
  private String state() throws Exception {
    assertThat(read("user/notes")).isEqualTo(usersText);
    return tree(".").replaceAll("(?m)^(\\.git[/ ]|user/).*\n", "")
        + outside(
            "git fsck --no-dangling --no-progress 2>&1 | grep -v -e ^notice -e 'missing tree [46][be][8f]'; git symbolic-ref HEAD; git for-each-ref; git stash list --format=%H; git ls-files -s");
  }

  /** Their editor also refreshes the index. */
  private void userEdits() throws Exception {
    usersText += "more\n";
    write("user/notes", usersText);
    outside("git status");
  }

  /** Each step is a command of its own, and waits for a line. */
  private RunningCommand startSteps() throws Exception {
    StringBuilder script = new StringBuilder();
    for (int step = 1; step <= STEPS; step++) {
      write("~/steps/" + step, work(24) + "echo " + step + " >step\n");
      script.append(
          "bash -mc 'sh %s/%d >/dev/null; true' 2>/dev/null; echo ended %d; read -r _\n"
              .formatted(path("~/steps"), step, step));
    }
    return startConfined(
        kind.script(script + "true"), GitKind.options("--read", path("~/steps").toString()));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void eachStepComesBackAndAnApplyGivesTheEnd(int seed) throws Exception {
    begin(seed);
    List<String> states = new ArrayList<>(List.of(state()));
    RunningCommand run = startSteps();
    for (int step = 1; step <= STEPS; step++) {
      run.awaitOutput("ended " + step);
      userEdits();
      states.add(state());
      run.type("\n");
    }
    run.finish().ok();
    assertThat(Json.list(berm("diff", "--steps", "--json").json(), "steps")).hasSize(STEPS);
    for (int step = STEPS - 1; step >= 0; step--) {
      berm("undo", "--to", "" + step).ok();
      assertThat(state()).as("after step " + step).isEqualTo(states.get(step));
      userEdits();
    }
    outside("git gc -q --prune=now");
    berm("apply").ok();
    assertThat(state()).as("after the apply").isEqualTo(states.getLast());
    int step = random.nextInt(STEPS);
    berm("undo", "--to", "" + step).ok();
    assertThat(state()).as("after step " + step + " again").isEqualTo(states.get(step));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void killsOfTheRunTheUndoAndTheApplyLoseNothing(int seed) throws Exception {
    begin(seed);
    String original = state();
    RunningCommand run =
        startSteps().type("\n".repeat(STEPS - 1)).awaitOutput("ended " + (1 + random.nextInt(3)));
    Thread.sleep(random.nextInt(80));
    List<ProcessHandle> inside = run.handle().descendants().toList();
    run.handle().destroyForcibly();
    Processes.awaitEnd(inside);
    berm("undo").ok();
    assertThat(state()).isEqualTo(original);
    berm("apply").ok();
    String end = state();
    assertThat(end).isNotEqualTo(original);
    for (int round = 0; round < 2; round++) {
      killMidway("undo", end, original);
      killMidway("apply", original, end);
    }
  }

  private void killMidway(String command, String before, String after) throws Exception {
    RunningCommand running = startBerm(command);
    Path states = path("~/.local/state/berm/projects/v1");
    try (Stream<Path> projects = Files.list(states)) {
      Path pending = projects.findFirst().orElseThrow().resolve("pending");
      while (running.handle().isAlive() && !Files.exists(pending)) {
        LockSupport.parkNanos(200_000);
      }
    }
    Thread.sleep(random.nextInt(60));
    running.handle().destroyForcibly();
    running.finish();
    berm("runs").ok();
    if (state().equals(before)) {
      berm(command).ok();
    }
    assertThat(state()).as("after the " + command).isEqualTo(after);
  }

  /** For more of them: -Dberm.seeds=FIRST-LAST. */
  static IntStream seeds() {
    String[] range = System.getProperty("berm.seeds", "1-2").split("-", -1);
    return IntStream.rangeClosed(Integer.parseInt(range[0]), Integer.parseInt(range[1]));
  }
}
