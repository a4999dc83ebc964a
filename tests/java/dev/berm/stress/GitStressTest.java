package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GitKind;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Random git commands from the user and three runs at once, with kills of Berm. Nothing that git
 * confirmed may be missing afterwards.
 *
 * <p>Git has races of its own. So each side commits by path in the shared checkout, and switches
 * and stashes only in a work tree of its own. A commit reads the index before it locks it, so flock
 * keeps it from undoing an add that must last.
 *
 * <p>For a long run, set berm.git.rounds. berm.git.seed chooses the commands, and
 * berm.git.unconfined shows that the test holds without Berm.
 */
@OneUser
class GitStressTest extends KernelFixture {
  private static final int ROUNDS = Integer.getInteger("berm.git.rounds", 2);
  private static final long SEED = Long.getLong("berm.git.seed", 1);
  private static final boolean UNCONFINED = Boolean.getBoolean("berm.git.unconfined");
  private static final int STEPS = 10;

  /** Each step has a name of its own in $n. Once git has confirmed it, it prints its check. */
  private static final List<String> STEP =
      List.of(
          "echo $n > $n && flock . git add $n && say git cat-file -e :$n",
          "echo $n > $n && git add $n && flock -s . git commit -qm $n $n && say in_history $n",
          "echo $n > $n && git add $n && flock -s . git commit -qm $n $n && say in_history $n",
          "git branch $n && say git cat-file -e refs/heads/$n",
          "git tag -am $n $n && say git cat-file -e refs/tags/$n^{commit}",
          "cd $tree && git switch -qc $n && echo $n > $n && git add $n && git commit -qm $n && say git cat-file -e $n:$n",
          "cd $tree && echo $n > $n && git add $n && git stash push -qm $n && say in_stash $n",
          "git gc -q",
          "git pack-refs --all",
          "git worktree add -q -b $n trees/$n && cd trees/$n && echo $n > $n && git add $n && say git -C trees/$n cat-file -e :$n",
          "git config branch.$n.description $n && say git config branch.$n.description");

  private static final String CHECKS =
      """
      in_history() { git cat-file -e main:$1 && git log --format=%s main | grep -qx $1; }
      in_stash() { git stash list | grep -q " $1$"; }
      """;

  /** What git's manual has a user do after a crash, once no git runs. */
  private static final String UNLOCK =
      """
      find .git -name '*.lock' -delete; rm -f .git/gc.pid .git/packed-refs.new
      for half in .git/worktrees/*/locked; do test ! -e $half || rm -r ${half%/*}; done
      for half in .git/worktrees/*; do test -s $half/commondir -a -s $half/HEAD || rm -r $half; done
      """;

  private static String steps(Random random, int side, int round) {
    StringBuilder script = new StringBuilder("say() { echo \"$*\"; }; echo '# ready'; read go\n");
    for (int step = 0; step < STEPS; step++) {
      script.append(
          "(n=s%1$d-%2$d-%3$d tree=trees/s%1$d; %4$s); echo '# step %3$d.'\n"
              .formatted(side, round, step, STEP.get(random.nextInt(STEP.size()))));
    }
    return script.toString();
  }

  private RunningCommand startSide(int side, String script, String backend) throws Exception {
    return side == 0 || UNCONFINED
        ? start(List.of("/bin/sh", "-c", script))
        : startConfined(script, GitKind.options("--backend", backend));
  }

  @ParameterizedTest
  @CsvSource({"SYSTEM,bubblewrap", "LATEST,landlock", "REFTABLE_SHA256,bubblewrap"})
  void nothingThatGitConfirmedIsLost(GitKind git, String backend) throws Exception {
    write("~/.gitconfig", "[user]\nname = Test User\nemail = user@example.test\n");
    unconfined(
            git.script(
                """
                set -e; git init -q -b main; git config maintenance.auto false
                git commit -q --allow-empty -m first
                for side in 0 1 2 3; do git worktree add -q trees/s$side; done
                """))
        .ok();
    Random random = new Random(SEED + git.name().hashCode());
    List<String> confirmed = new ArrayList<>();
    for (int round = 0; round < ROUNDS; round++) {
      List<RunningCommand> sides = new ArrayList<>();
      for (int side = 0; side < 4; side++) {
        sides.add(startSide(side, git.script(steps(random, side, round)), backend));
      }
      for (RunningCommand side : sides) {
        side.awaitOutput("# ready");
      }
      for (RunningCommand side : sides) {
        side.type("\n");
      }
      boolean kills = round % 2 == 1;
      if (kills) {
        sides
            .get(1 + random.nextInt(3))
            .awaitOutput("# step " + random.nextInt(STEPS) + ".")
            .close();
      }
      for (RunningCommand side : sides) {
        side.finish().out().lines().filter(GitStressTest::isCheck).forEach(confirmed::add);
      }
      if (kills) {
        unconfined(UNLOCK).ok();
      }
      assertThat(unconfined("find .git -name '*.lock'").ok()).isEmpty();
    }
    assertThat(confirmed).hasSizeGreaterThan(STEPS / 2);
    StringBuilder checks = new StringBuilder(CHECKS);
    confirmed.forEach(check -> checks.append("%1$s >&2 || echo '%1$s'\n".formatted(check)));
    write("~/checks", checks.toString());
    assertThat(unconfined(git.script(". ~/checks")).ok()).as("lost, with seed %d", SEED).isEmpty();
    assertThat(unconfined(git.script("git fsck --no-dangling")).ok()).isEmpty();
  }

  private static boolean isCheck(String line) {
    return line.startsWith("git ") || line.startsWith("in_");
  }
}
