package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.Digest;
import dev.berm.core.os.OsText;
import dev.berm.harness.GitKind;
import dev.berm.harness.OneUser;
import dev.berm.harness.RefsFixture;
import dev.berm.harness.RunningCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Held changes treat git's refs as refs, wherever git has stored them since. */
@OneUser
class HeldRefsTest extends RefsFixture {
  /** Returns the run's name. */
  private String held(String script, String... options) throws Exception {
    confined(
            git.script(COMMIT + script),
            GitKind.options(options.length == 0 ? new String[] {"--review"} : options))
        .ok();
    return unconfined(
            "find ~/.local/state -path '*/held/*' -prune -printf '%f\\n' | sort | tail -1")
        .ok();
  }

  @ParameterizedTest
  @EnumSource(names = {"SYSTEM", "REFTABLE_SHA256"})
  void aTagThatBothMadeConflictsAfterGcAndForceReplacesOnlyThat(GitKind kind) throws Exception {
    init(kind);
    held("git tag -am runs v1; git branch side");
    host("git tag -am hosts v1; git branch mine; " + GC);
    assertThat(berm("apply").exits(1).err())
        .contains(".git/refs/tags/v1")
        .doesNotContain("heads/side");
    assertThat(state()).containsExactly("main=first mine=first v1=hosts", "## main");
    berm("apply", "--force").ok();
    assertThat(state()).containsExactly("main=first mine=first side=first v1=runs", "## main");
    assertThat(host("git describe")).isEqualTo("v1");
    host(GC);
    berm("undo").ok();
    assertThat(state()).containsExactly("main=first mine=first v1=hosts", "## main");
    berm("apply").exits(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"SYSTEM", "REFTABLE_SHA256"})
  void aDeletedBranchGoesAloneAfterGcAndComesBackWithItsLog(GitKind kind) throws Exception {
    init(kind);
    host("git branch gone; git branch kept; git branch a; git pack-refs --all");
    String log = host("git reflog gone");
    held("git branch -qD gone a; git branch a/b");
    host("git branch mine; " + GC);
    berm("apply").ok();
    assertThat(state()).containsExactly("a/b=first kept=first main=first mine=first", "## main");
    host(GC);
    berm("undo").ok();
    assertThat(state())
        .containsExactly("a=first gone=first kept=first main=first mine=first", "## main");
    assertThat(host("git reflog gone")).isEqualTo(log);
  }

  @ParameterizedTest
  @EnumSource(names = {"SYSTEM", "REFTABLE_SHA256"})
  void runsSideBySideEachLandTheirBranchAndTheUserStaysWhereTheyAre(GitKind kind) throws Exception {
    init(kind);
    List<String> runs = new ArrayList<>();
    for (String name : List.of("a", "b", "c")) {
      runs.add(held("git switch -qc " + name + "; commit " + name));
    }
    host("commit mine; echo x >staged; git add staged; " + GC);
    assertThat(berm("diff", "--stat", runs.getFirst()).ok())
        .contains("new       branch a at", "stay as they are", "the run ended on a")
        .containsPattern("commit +\\w+ a ")
        .doesNotContain("HEAD", "conflict", "mine");
    for (String run : runs) {
      berm("apply", run).ok();
    }
    assertThat(state())
        .containsExactly("a=a b=b c=c main=mine", "## main", "A  staged", "?? a", "?? b", "?? c");
    assertThat(host("git reflog --format=%gs c --")).startsWith("commit: c");
  }

  @ParameterizedTest
  @EnumSource(names = {"SYSTEM", "REFTABLE_SHA256"})
  void stagingAndStashesMergeAndAnUndoIsRedoneAfterPruning(GitKind kind) throws Exception {
    init(kind);
    held(
        "git switch -qc topic; commit work; echo s >>work; git stash -qm runs; echo 1 >late; git add late");
    host("echo s >>first; git stash -qm hosts; echo x >staged; git add staged");
    berm("apply").ok();
    List<String> applied = state();
    assertThat(applied)
        .containsExactly(
            "main=first topic=work stash=On topic: runs",
            "## topic",
            "A  late",
            "A  staged",
            "On topic: runs",
            "On main: hosts");
    host("git branch mine main; " + GC);
    berm("undo").ok();
    assertThat(state())
        .containsExactly(
            "main=first mine=first stash=On main: hosts", "## main", "A  staged", "On main: hosts");
    host("git branch -qD mine; " + GC);
    assertThat(berm("diff", "--stat").ok())
        .contains("HEAD from main to topic")
        .containsPattern("commit +\\w+ work ");
    berm("apply").ok();
    assertThat(state()).isEqualTo(applied);
  }

  @Test
  void anUndoKeepsLaterCommitsAndBranches() throws Exception {
    init(GitKind.SYSTEM);
    held("git switch -qc topic; commit work");
    berm("apply").ok();
    host("commit later");
    assertThat(berm("undo").exits(1).err()).contains(".git/refs/heads/topic");
    host("git switch -qc mine; git branch -f topic HEAD~");
    berm("undo").ok();
    assertThat(state()).containsExactly("main=first mine=later", "## mine", " D work");
  }

  @Test
  void aRefNeverLandsWithoutItsObjectsOrAgainstGitsLock() throws Exception {
    init(GitKind.SYSTEM);
    host("git switch -qc old; commit old; git switch -q main");
    held("git branch copy old; git branch new $(git commit-tree -p main -m new main^{tree})");
    host("git branch -qD old; " + GC + "; touch .git/packed-refs.lock");
    berm("apply").isRefused("packed-refs.lock", "wait until git has ended");
    host("rm .git/packed-refs.lock");
    assertThat(berm("apply").exits(1).err()).contains("refs/heads/copy needs the object");
    berm("apply", "--", ".git/refs/heads/new").ok();
    assertThat(state()).containsExactly("main=first new=new", "## main");
  }

  @ParameterizedTest
  @EnumSource(names = {"SYSTEM", "REFTABLE_SHA256"})
  void aRunIsShownWhileTheHostPacksAndThenContinued(GitKind kind) throws Exception {
    init(kind);
    host("git branch gone; git branch back");
    RunningCommand run =
        startConfined(
                git.script(
                    COMMIT
                        + "git switch -qc topic; commit one; git branch -f back; git branch -qD gone; git gc -q; echo ready; read go"),
                GitKind.options("--review"))
            .awaitOutput("ready");
    host("git branch mine; " + GC);
    assertThat(berm("diff", "--stat").ok())
        .contains("branch topic at", "deleted   branch gone")
        .doesNotContain("mine");
    run.type("\n").finish().ok();
    host("commit user");
    held(
        "test $(git branch --show-current) = topic; git rev-parse -q --verify mine; git branch -f back topic~; commit two",
        "--continue");
    berm("apply").ok();
    assertThat(state())
        .containsExactly(
            "back=first main=user mine=first topic=two", "## main", "?? one", "?? two");
    assertThat(host("git ls-tree --name-only topic | xargs")).isEqualTo("first one two");
  }

  @Test
  void workTreesSubmodulesAndNestedRepositoriesHaveTheirRefsTreatedAlike() throws Exception {
    init(GitKind.SYSTEM);
    host(
        """
        git worktree add -q tree; git clone -q . ~/origin; git clone -q . nested
        git -c protocol.file.allow=always submodule -q add ~/origin module; git commit -qm module
        git config --global user.name A; git config --global user.email a@example.com
        """);
    String each = "for top in tree module nested; do (cd $top; %s); done";
    String look =
        each.formatted(
            "git fsck --no-dangling --no-progress; git status -sb | cut -d. -f1; git log -1 --format=%s");
    held(each.formatted("git switch -qc in-$top; commit work"));
    host(each.formatted("git branch mine-$top; " + GC));
    String before = host(look);
    berm("apply").ok();
    assertThat(host(look)).isEqualTo("## in-tree\nwork\n## in-module\nwork\n## in-nested\nwork");
    berm("undo").ok();
    assertThat(host(look)).isEqualTo(before);
    host(each.formatted("git rev-parse mine-$top; " + GC));
    berm("apply").ok();
    assertThat(host(look)).isEqualTo("## in-tree\nwork\n## in-module\nwork\n## in-nested\nwork");
  }

  @Test
  void manyObjectsAreHeldAsAPackAndAreOnTheDiskBeforeTheRunSaysSo() throws Exception {
    init(GitKind.SYSTEM);
    // The ids of these blobs all start with 17, and the folder of that name is the one counted.
    StringBuilder script = new StringBuilder(COMMIT);
    IntStream.iterate(0, i -> i + 1)
        .filter(i ->
            Digest.of("SHA-1", OsText.encode("blob " + (i + "\n").length() + "\0" + i + "\n"))
                .startsWith("17"))
        .limit(30)
        .forEach(i -> script.append("echo %1$d >%1$d; ".formatted(i)));
    wrapper.addAll(
        List.of(
            "strace",
            "-fqq",
            "-esignal=none",
            "-etrace=syncfs,write",
            "-o",
            path("~/trace").toString()));
    held(script + "git add [0-9]*; git -c gc.auto=0 commit -qm many");
    wrapper.clear();
    assertThat(host("grep -oE 'syncfs|write.2,' ~/trace | uniq")).isEqualTo("syncfs\nwrite(2,");
    berm("apply").ok();
    assertThat(state()).containsExactly("main=many", "## main");
    assertThat(host("git count-objects -v")).contains("in-pack: 32");
  }

  @Test
  void aKilledApplyOrUndoLeavesAllOrNothingAndNoLock() throws Exception {
    init(GitKind.SYSTEM);
    host("git branch gone; git pack-refs --all");
    held("git switch -qc topic; commit work; git branch -qD gone");
    List<String> before = state();
    List<String> after = List.of("main=first topic=work", "## topic");
    int stride = Integer.getInteger("berm.stride", 7);
    for (String command : List.of("apply", "undo")) {
      List<String> goal = command.equals("apply") ? after : before;
      int kills = 0;
      for (int nth = 1; !state().equals(goal); nth += stride) {
        String rule = "-einject=renameat2:signal=KILL:when=" + nth;
        int status =
            start(
                    List.of(
                        "strace", "-fqq", "-o/dev/null", "-etrace=renameat2", rule, BERM, command))
                .finish()
                .status();
        assertThat(status).isIn(0, 128 + 9);
        kills += status == 0 ? 0 : 1;
        berm("runs").ok();
        assertThat(state()).as("%s killed at %d", command, nth).isIn(before, after);
      }
      assertThat(kills).isGreaterThan(1);
    }
    berm("apply").ok();
    assertThat(state()).isEqualTo(after);
  }
}
