package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** How {@code --worktree} makes, shares and removes work trees. */
@OneUser
class WorkTreeTest extends KernelFixture {
  private static final String COMMIT = "echo $PWD >> file && git commit -qam ";

  private Path workTree(String name) throws Exception {
    return Path.of(unconfined("echo ~/.local/share/berm-worktrees/project-*").ok(), name);
  }

  @Test
  void aRunGetsItsOwnBranchWithTheProjectsPolicyAndRecords() throws Exception {
    write("file", "first\n");
    write("src/private", "tracked secret\n");
    write("~/data/shared", "granted\n");
    commitAll();
    write("berm.toml", "[files]\nread = [\"../data\"]\nhide = [\"~/project/src/private\"]\n");
    confined("true", "--worktree", "fix/a").isRefused("berm trust");
    berm("trust").ok();
    berm("plan", "--worktree", "fix/a").isRefused("--worktree");
    berm("why", "--worktree", "fix/a", "file").isRefused("--worktree");
    confined("echo cached > ~/.cache-file").ok();
    write("file", "the user's edit\n");

    folder = path("src");
    CommandResult first =
        confined(
            "pwd; cat ~/.cache-file ~/data/shared private ~/project/file; cd ..; " + COMMIT + "one",
            "--worktree",
            "fix/a");
    folder = project;
    Path tree = workTree("fix+a");
    assertThat(first.ok().lines()).containsExactly(tree + "/src", "cached", "granted");
    assertThat(first.err())
        .containsPattern("branch fix/a has 1 commit that main lacks; .*fix\\+a\nberm: +\\w+ one\n");
    String run = first.err().replaceFirst("(?s).*berm undo (\\S+)\n", "$1");
    String stash = "echo x > file && git stash -q && git stash drop -q && ";
    assertThat(confined(stash + COMMIT + "two", "--worktree", "fix/a").err()).contains("2 commits");
    assertThat(berm("diff").ok()).contains("+" + tree);
    berm("undo").ok();
    assertThat(unconfined("git log --format=%s fix/a").ok()).isEqualTo("one\nfirst");
    assertThat(berm("diff", run, "--", "file").ok()).contains("+" + tree);
    berm("undo", run).ok();
    assertThat(unconfined("git log --format=%s fix/a; git -C " + tree + " status --short").ok())
        .isEqualTo("first");
    assertThat(read("file")).isEqualTo("the user's edit\n");

    unconfined("git worktree add -q ../own && cp berm.toml ../own && cp -r ../own ../copy").ok();
    folder = path("~/own");
    assertThat(confined("cat ~/.cache-file ~/data/shared").ok()).isEqualTo("cached\ngranted");
    assertThat(berm("runs").ok().lines()).hasSize(4).anyMatch(line -> line.contains("[fix/a] "));
    folder = path("~/copy"); // its .git file points at the repository, which does not point back
    confined("true").isRefused("berm trust");
    confined("true", "--worktree", "b").isRefused("no git repository's own work tree");
    assertThat(berm("runs").ok()).isEmpty();
  }

  @Test
  void theCheckoutUsesTheUsersFiltersAndRunsNothingFromTheBranch() throws Exception {
    write("file", "plain\n");
    write(".gitattributes", "file filter=upper\n");
    write(".filter.sh", "tr a-z A-Z\n");
    write("setup.sh", "true\n");
    commitAll();
    write(".git/hooks/post-checkout", "#!/bin/sh\nsh setup.sh\n");
    unconfined(
            "git config filter.upper.smudge 'sh .filter.sh' && git config filter.upper.clean 'tr A-Z a-z'")
        .ok();
    confined(
            """
            export GIT_INDEX_FILE=/tmp/index; git read-tree HEAD
            id=$(echo "touch $HOME/ran-\\$0; tr a-z A-Z" | git hash-object -w --stdin)
            for name in .filter.sh setup.sh; do git update-index --cacheinfo 100644,$id,$name; done
            git branch a $(git commit-tree -m planted -p HEAD $(git write-tree))
            """)
        .ok();
    assertThat(confined("cat file", "--worktree", "a").ok()).isEqualTo("PLAIN");
    assertThat(home).isDirectoryNotContaining("glob:**/ran-*");
    unconfined("git worktree add -q --detach ../own a && diff -r -x .git ../own " + workTree("a"))
        .ok();
    assertThat(List.of(path("~/ran-.filter.sh"), path("~/ran-setup.sh"))).allMatch(Files::exists);

    confined("true", "--worktree", "main")
        .isRefused("make the work tree \"main\"", project.toString());
    confined("true", "--worktree=../x").isRefused("cannot name a branch");
  }

  @Test
  void lfsDownloadsOnlyFromAddressesOfTheUsers() throws Exception {
    write("large", "pointer\n");
    write(".gitattributes", "large filter=lfs\n");
    write(".lfsconfig", "[lfs]\nurl = https://lfs.example.test\n");
    commitAll();
    write("~/bin/git-lfs", "#!/bin/sh\ncat\n[ -n \"$GIT_LFS_SKIP_SMUDGE\" ] || echo downloaded\n");
    env.put("PATH", path("~/bin") + ":" + env.get("PATH"));
    unconfined("git config filter.lfs.smudge 'git-lfs smudge'").ok();
    String plant = "echo '# other' >> .lfsconfig; git commit -qm other .lfsconfig; git branch b";
    assertThat(confined("cat large; " + plant, "--worktree", "a").ok())
        .isEqualTo("pointer\ndownloaded");
    CommandResult planted = confined("cat large", "--worktree", "b");
    assertThat(planted.ok()).isEqualTo("pointer");
    assertThat(planted.err()).contains("no LFS file was downloaded");
  }

  @Test
  void aWorkTreeKeepsTheHomeAndTrustThatItHadByItself() throws Exception {
    commitAll();
    unconfined("git worktree add -q ../own && mv ../own/.git ../pointer").ok();
    write("~/own/berm.toml", "[network]\nallow = [\"example.test\"]\n");
    folder = path("~/own"); // without its .git file, it stores what every work tree once did
    berm("trust").ok();
    confined("echo kept > ~/note").ok();
    unconfined("mv ../pointer .git").ok();
    assertThat(confined("cat ~/note").ok()).isEqualTo("kept");
    assertThat(berm("runs").ok().lines()).hasSize(2);
  }

  @Test
  void liveRunsHaveTheirOwnPortsAndPruneLosesNoWork() throws Exception {
    write("file", "first\n");
    write(".gitignore", "build\n");
    commitAll();
    List<RunningCommand> runs = new ArrayList<>();
    Map<String, String> scripts =
        Map.of(
            "merged",
            COMMIT + "merged",
            "unmerged",
            "git checkout -q --detach; " + COMMIT + "unmerged",
            "dirty",
            "git update-index --assume-unchanged file; echo x | tee file new; mkdir build; touch build/out",
            "held",
            "echo '{}' > .mcp.json");
    for (Map.Entry<String, String> script : scripts.entrySet()) {
      runs.add(
          startConfined(
              script.getValue() + "; echo ready; cat",
              "--worktree",
              script.getKey(),
              "--publish",
              "3000"));
    }
    for (RunningCommand run : runs) {
      run.awaitOutput("ready");
    }
    assertThat(
            berm("runs")
                .ok()
                .lines()
                .map(line -> line.replaceFirst(".*port 3000 at localhost:(\\d+).*", "$1")))
        .hasSize(4)
        .doesNotHaveDuplicates()
        .allMatch(port -> port.matches("\\d+"));
    unconfined("git merge -q merged").ok();
    assertThat(berm("prune", "--worktrees", "--yes").err())
        .contains("merged: a run is live in it", "removed 0 work trees");
    for (RunningCommand run : runs) {
      run.finish().ok();
    }

    berm("prune").ok();
    assertThat(workTree("merged")).exists();
    assertThat(berm("prune", "--worktrees").err())
        .contains(
            "  build/\n  file\n  new\n",
            "kept the work tree dirty",
            "holds changes",
            "unmerged: it has 1 commit that main lacks",
            "removed the work tree merged");
    assertThat(workTree("dirty/build/out")).exists();
    assertThat(berm("prune", "--worktrees", "--yes").err())
        .contains("removed the work tree dirty", "removed 1 work tree");
    assertThat(
            unconfined("git branch --format='%(refname:short)'; git worktree list | wc -l")
                .ok()
                .lines())
        .containsExactly("held", "main", "unmerged", "3");
  }
}
