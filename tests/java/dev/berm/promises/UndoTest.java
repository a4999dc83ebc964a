package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.Processes;
import dev.berm.harness.ReviewFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.state.Json;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an ordinary run changed is shown and taken back, and the user's own work stays. */
class UndoTest extends ReviewFixture {
  @BeforeEach
  void makeRepository() throws Exception {
    write("src/a", "one\ntwo\nthree\nfour\nfive\n");
    write("src/b", "b\n");
    write(".gitignore", "build\n");
    commitAll();
    write("build/out", "ignored\n");
    write("untracked", "never committed\n");
    unconfined("echo staged >>src/b; git add src/b; echo unstaged >>src/b").ok();
  }

  private String work() throws Exception {
    return tree(".").replaceAll("(?m)^\\.git[/ ].*\n", "")
        + unconfined(
                "git fsck --no-dangling 2>&1; git for-each-ref; git status -sb; git ls-files -s")
            .ok();
  }

  private String lastRun() throws Exception {
    return events("start").getFirst().get("run").toString();
  }

  @ParameterizedTest
  @ValueSource(strings = {"rm -rf \"$PWD\"; true", "git reset -q --hard; git clean -fdxq"})
  void theWorstAccidentsAreUndoneAndDoneAgain(String accident) throws Exception {
    String before = work();
    String said = confined(accident).exits(0).err();
    assertThat(path("untracked")).doesNotExist();
    assertThat(said.lines().toList().getLast()).contains("deleted", "berm undo " + lastRun());
    assertThat(berm("undo").exits(0).err()).contains("of run " + lastRun());
    assertThat(work()).isEqualTo(before);
    assertThat(berm("runs").ok()).contains("holds changes");
    berm("apply", "--protected").ok();
    assertThat(path("build/out")).doesNotExist();
    assertThat(berm("runs").ok()).doesNotContain("holds changes");
    berm("undo").ok();
    assertThat(work()).isEqualTo(before);
    berm("undo").isRefused("nothing to undo");
  }

  @Test
  void aShellInADeletedFolderOfAnInnerRepositoryCanUndo() throws Exception {
    unconfined("mkdir -p inner/deep; cd inner; git init -q; echo x >deep/f; git add .").ok();
    String before = tree("inner");
    String said =
        unconfined(
                "cd inner/deep; %1$s run -- rm -rf ../.git \"$PWD\" && %1$s undo".formatted(BERM))
            .exits(0)
            .err();
    assertThat(said).contains("cd \"$PWD\"");
    assertThat(tree("inner")).isEqualTo(before);
  }

  @Test
  void theUsersEditsAndCommitsAreNeitherShownNorUndone() throws Exception {
    RunningCommand run =
        startConfined(
                "sed -i s/one/agent/ src/a; git branch agents; echo ready; read -r _; rm untracked")
            .awaitOutput("ready");
    unconfined("echo users >mine; git add mine; git commit -qm mine mine").ok();
    assertThat(berm("diff").ok())
        .contains("+agent", "branch agents")
        .doesNotContain("mine", "untracked");
    run.type("\n").finish().ok();
    assertThat(Json.list(berm("diff", "--json", "--", "src").json(), "changes"))
        .singleElement()
        .asString()
        .contains("path=src/a", "held=false");
    berm("undo").ok();
    assertThat(read("src/a")).startsWith("one");
    assertThat(unconfined("git branch; git log -1 --format=%s; git status -s").ok())
        .doesNotContain("agents")
        .endsWith("mine\nMM src/b\n?? untracked");
  }

  @Test
  void aFileThatBothChangedStopsTheWholeUndo() throws Exception {
    confined("sed -i s/one/agent/ src/a; rm untracked; sleep .1").ok();
    unconfined("sed -i s/five/user/ src/a").ok();
    assertThat(berm("diff").ok()).contains("+agent", "conflict").doesNotContain("+user");
    assertThat(berm("undo").exits(1).err()).contains("src/a", "Nothing was changed");
    assertThat(path("untracked")).doesNotExist();
    berm("undo", "--rest").ok();
    assertThat(path("untracked")).exists();
    assertThat(read("src/a")).contains("agent", "user");
  }

  @Test
  void eachBareUndoGoesOneChangeFurtherBackWhateverTheUserDoesBetween() throws Exception {
    confined("echo first >first").ok();
    String first = lastRun();
    reviewed("echo second >second");
    berm("apply").ok();
    confined("echo third >>src/a; git commit -qam third").ok();
    confined("git status; cat src/a").ok();
    berm("undo").ok();
    assertThat(read("src/a")).doesNotContain("third");
    unconfined("echo users >>src/a; git commit -qam users").ok();
    assertThat(berm("diff").exits(0).err()).contains("berm undo would take back another run");
    assertThat(berm("undo").exits(0).err()).contains("the apply of run");
    assertThat(berm("undo").exits(0).err()).contains("of run " + first);
    assertThat(unconfined("ls; git log -1 --format=%s").ok())
        .isEqualTo("build\nsrc\nuntracked\nusers");
  }

  @Test
  void chosenPathsAndWriteGrantsAreUndone() throws Exception {
    Path granted = write("~/data/kept", "data\n").getParent();
    confined("rm " + granted + "/kept; chmod 700 src/a; echo x >new", "--write", granted.toString())
        .ok();
    berm("undo", "--", granted.toString(), "src").ok();
    assertThat(unconfined("cat ~/data/kept new; stat -c %a src/a").ok()).isEqualTo("data\nx\n644");
  }

  @Test
  void aChangeThatKeepsTheSizeAndTimeIsSeenAndAMereOpeningIsNone() throws Exception {
    assertThat(confined("exec 3<>src/a").exits(0).err()).isEmpty();
    String before = work();
    confined("touch -r src/a /tmp/t; printf ONE 1<>src/a; touch -r /tmp/t src/a").ok();
    assertThat(berm("diff").ok()).contains("+ONE");
    berm("undo").ok();
    assertThat(work()).isEqualTo(before);
    berm("apply").ok();
    assertThat(read("src/a")).startsWith("ONE");
  }

  @Test
  void aRunThatIsKilledWhileGitHoldsALockIsUndone() throws Exception {
    String before = work();
    RunningCommand run =
        startConfined("git add -A; GIT_EDITOR='echo editing; sleep 100; :' git commit -a")
            .awaitOutput("editing");
    List<ProcessHandle> inside = run.handle().descendants().toList();
    run.handle().destroyForcibly();
    Processes.awaitEnd(inside);
    assertThat(path(".git/index.lock")).exists();
    berm("undo").ok();
    assertThat(work()).isEqualTo(before);
    berm("apply").ok();
    assertThat(path(".git/index.lock")).doesNotExist();
  }

  @Test
  void aRestoredIndexNamesNoTreeThatAGcHasPruned() throws Exception {
    unconfined("git write-tree").ok();
    String before = work();
    confined("git rm -q --cached src/a").ok();
    unconfined("git gc -q --prune=now").ok();
    berm("undo").ok();
    assertThat(work()).isEqualTo(before);
  }

  @Test
  void aLiveReviewedRunIsShown() throws Exception {
    RunningCommand run = reviewing("echo so-far >new; rm src/b");
    assertThat(berm("diff").ok()).contains("Held changes", "+so-far", "deleted   src/b");
    run.type("\n").finish().ok();
    berm("apply").ok();
    assertThat(read("new")).isEqualTo("so-far\n");
  }

  @Test
  void theSandboxCannotReachItsJournal() throws Exception {
    confined("rm untracked").ok();
    String journals = unconfined("echo ~/.local/state/berm/projects/v1/*/journals").ok();
    String probe =
        "cat "
            + journals
            + "/*/saved/* 2>/dev/null; for j in "
            + journals
            + "/*; do touch $j/saved/x 2>/dev/null && echo wrote; done; true";
    for (String backend : List.of("bubblewrap", "landlock")) {
      assertThat(
              confined(
                      "touch " + journals + "/$BERM_RUN/saved/x 2>/dev/null && echo wrote;" + probe,
                      "--backend",
                      backend)
                  .ok())
          .isEmpty();
    }
    assertThat(unconfined(probe).ok()).contains("never committed", "wrote");
  }
}
