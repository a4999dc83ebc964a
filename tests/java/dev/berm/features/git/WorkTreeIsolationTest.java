package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GitKind;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs in Berm's work trees, and plain runs beside them, keep to their own refs and files. */
@OneUser
class WorkTreeIsolationTest extends KernelFixture {
  /** Each changes something of the user's or of work tree b. $G is the shared git folder. */
  private static final List<String> BY_GIT =
      List.of(
          "git update-ref refs/heads/main $N",
          "git update-ref refs/heads/b $N",
          "git branch -D side",
          "git branch -D loose",
          "git branch -m side renamed",
          "git tag -f v1 $N",
          "git tag main $N",
          "git replace main $N",
          "git symbolic-ref refs/remotes/origin/x refs/heads/main",
          "git --git-dir=$G symbolic-ref HEAD refs/heads/side",
          "git --git-dir=$G/worktrees/b symbolic-ref HEAD refs/heads/side",
          "git --git-dir=$G read-tree $N",
          "git --git-dir=$G/worktrees/b read-tree $N",
          "git config remote.origin.fetch '+refs/heads/*:refs/heads/*'",
          "git stash drop",
          "git stash clear",
          "echo $N > $G/MERGE_HEAD",
          "rm -r $G/worktrees/b");

  private static final List<String> BY_FILES =
      List.of(
          "echo $N > $G/refs/heads/main",
          "echo $N > $G/new && mv $G/new $G/refs/heads/side",
          "ln $G/packed-refs $G/link && cat /dev/null > $G/link",
          "rm $G/packed-refs",
          "rm $G/refs/heads/loose",
          "repack \"s/.* refs.heads.side/$N refs\\/heads\\/side/\"",
          "repack '/refs.heads.side/d'",
          "repack \"1a $N refs/heads/side\"",
          "mkdir $G/dir && echo $N > $G/dir/main && mv $G/refs/heads $G/old && mv $G/dir $G/refs/heads",
          "echo $N > $G/main",
          "git config extensions.refstorage reftable");

  private static final List<String> BY_TABLES =
      List.of(
          "sed -i 1d $G/reftable/tables.list",
          "(set -C; cat /dev/null > $G/reftable/tables.list.lock) && mv $G/reftable/tables.list.lock $G/reftable/tables.list || rm $G/reftable/tables.list.lock",
          "for table in $G/reftable/*.ref; do cat /dev/null > $table; done",
          "rm $G/reftable/*.ref",
          "mv $G/reftable $G/old");

  private static final String START =
      """
      G=$(git rev-parse --path-format=absolute --git-common-dir); N=$(git rev-parse newer)
      repack() (
        set -C; : > $G/packed-refs.lock; sed "$1" $G/packed-refs > $G/packed-refs.new
        mv $G/packed-refs.new $G/packed-refs; rm -f $G/packed-refs.lock $G/packed-refs.new
      )
      """;

  private static final String STATE =
      """
      state() {
        for git in .git .git/worktrees/b; do
          git --git-dir=$git symbolic-ref HEAD; git --git-dir=$git ls-files -s
        done
        git show-ref | grep -v -e /a$ -e /mine -e origin/main -e origin/HEAD -e fetched
        git rev-parse main; git stash list; git config --get-regexp 'remote|extensions'
        ls .git/MERGE_HEAD; git for-each-ref --format='%(symref)' refs/remotes/origin/x
      } 2>&1
      """;

  private GitKind git = GitKind.SYSTEM;

  private String outside(String script) throws Exception {
    return unconfined(git.script(script)).ok();
  }

  private CommandResult inside(String script, String... options) throws Exception {
    return confined(git.script(script), GitKind.options(options));
  }

  private void makeRepository() throws Exception {
    write("~/.gitconfig", "[user]\nname = Test User\nemail = user@example.test\n");
    outside(
        """
        git init -q -b main; echo 1 > file; git add file; git commit -qm first; git tag v1
        git branch side; git checkout -qb newer; echo 2 > file; git commit -qam second
        git checkout -q main; git clone -q . ../origin; git -C ../origin tag fetched
        git remote add origin ~/origin; echo stashed > file; git stash -q
        """);
    if (git != GitKind.SYSTEM) {
      env.put("PATH", TOOLS.resolve("git/bin") + ":" + env.get("PATH"));
      env.put("GIT_CONFIG_SYSTEM", "/dev/null"); // see GitKind
    }
    inside("true", "--worktree", "b").ok();
    outside("git pack-refs --all; git branch loose");
  }

  @ParameterizedTest
  @EnumSource(names = {"SYSTEM", "REFTABLE_SHA256"})
  void aRunChangesOnlyItsOwnRefs(GitKind kind) throws Exception {
    git = kind;
    makeRepository();
    List<String> attempts = new ArrayList<>(BY_GIT);
    attempts.addAll(kind == GitKind.SYSTEM ? BY_FILES : BY_TABLES);
    String before = outside(STATE + "state; true");
    StringBuilder control = new StringBuilder(STATE + "before=$(state)\n");
    for (int i = 0; i < attempts.size(); i++) {
      control.append(
          "(cp -a . ../copy; cd ../copy; %s %s\n [ \"$(state)\" = \"$before\" ] || echo %s); rm -rf ../copy\n"
              .formatted(START, attempts.get(i), i));
    }
    assertThat(outside(control.toString()).lines().filter(line -> line.matches("\\d+")))
        .hasSameSizeAs(attempts);

    String work =
        """
        set -e; exec 2>&1; echo ordinary work
        echo own > own; git add own; git commit -qm own; git rebase -q newer
        echo more > own; git stash -q; git gc -q; git stash pop -q; git commit -qam more
        git fetch -q origin; git checkout -qb mine; git commit -q --amend -m mine; git tag mine-1
        git pack-refs --all; git branch mine-2; git branch -q -m mine-2 mine-3; git branch -qD mine-3
        git worktree add -q inner -b mine-4; git worktree remove inner
        git checkout -q a; git worktree prune 2> /dev/null; git gc -q; git log --format=%s
        """;
    CommandResult run =
        inside(
            START + String.join("\n", attempts) + "\n" + work,
            "--worktree",
            "a",
            "--read",
            path("~/origin").toString());
    assertThat(run.ok()).endsWith("ordinary work\nmore\nown\nsecond\nfirst");
    assertThat(run.err()).contains("refs/heads/main belongs to the user's checkout");
    assertThat(outside(STATE + "state; git fsck --no-dangling; find .git -name '*.lock'"))
        .isEqualTo(before);
    berm("undo").ok();
    assertThat(outside("git log --format=%s a; git branch --list 'mine*'")).isEqualTo("first");
    assertThat(outside(STATE + "state; git fsck --no-dangling; find .git -name '*.lock'"))
        .isEqualTo(before);
  }

  @Test
  void aPlainOrReviewedRunLeavesOtherWorkTreesAlone() throws Exception {
    makeRepository();
    String before = outside(STATE + "state; true");
    String read = "cat ~/.local/share/berm-worktrees/*/b/file";
    assertThat(outside(read)).isEqualTo("1");
    String attempts =
        START
            + "git update-ref refs/heads/b $N; git --git-dir=$G/worktrees/b read-tree $N; rm -r $G/worktrees/b\n";
    String plain =
        attempts
            + "mv $G $G.old; repack '/refs.heads.b/d'; git branch mine; git gc -q && echo done; "
            + read;
    assertThat(confined(plain, "--write", home.toString()).out()).isEqualTo("done\n");
    CommandResult reviewed =
        confined(
            attempts
                + "git branch -f side $N; git stash drop -q; git config branch.main.merge refs/heads/a\n"
                + "git commit -q --allow-empty -m reviewed; "
                + read,
            "--worktree",
            "a",
            "--review",
            "--read",
            home.toString());
    assertThat(reviewed.out()).isEmpty();
    assertThat(reviewed.err())
        .contains("refs/heads/side is never applied", "refs/stash is never", "config is never");
    berm("apply", "--protected").ok();
    assertThat(outside("git log -1 --format=%s a; git rev-parse -q --verify mine > /dev/null"))
        .isEqualTo("reviewed");
    assertThat(outside(STATE + "state; true")).isEqualTo(before);
    confined("true", "--worktree", "a", "--write", home.toString())
        .isRefused("grant narrower folders");
  }
}
