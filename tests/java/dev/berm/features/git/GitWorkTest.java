package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Ordinary git commands work inside, and what they do lasts. */
@OneUser
class GitWorkTest extends KernelFixture {
  private static final String ALLOW_FILES = "git -c protocol.file.allow=always ";

  @BeforeEach
  void commit() throws Exception {
    write("file", "one\n");
    commitAll();
  }

  private String quietly(String script, String... options) throws Exception {
    CommandResult result = confined(script, options);
    assertThat(result.exits(0).err().replaceFirst("berm: the run .*: berm undo \\S+\n$", ""))
        .doesNotContain("berm:");
    return result.ok();
  }

  @Test
  void remotesAndTrackingLastAndSettingsThatRunProgramsDoNot() throws Exception {
    unconfined(
            "git clone -q --bare . ~/r.git && git -C ~/r.git branch topic && echo '# mine' >> .git/config")
        .ok();
    String remote = read("~/r.git/config");
    CommandResult result =
        confined(
            """
            set -e
            git remote add origin ~/r.git
            git commit -q --allow-empty -m second
            git push -qu origin main
            git fetch -q
            git switch -q --track origin/topic
            git config core.hooksPath 'my hooks'
            git config core.hooksPath
            git -C ~/r.git config core.hooksPath x
            echo x > ~/r.git/hooks/update
            """,
            "--write",
            "~/r.git");
    assertThat(result.ok()).isEqualTo("my hooks");
    assertThat(result.err()).contains("run: git config core.hookspath 'my hooks'");
    assertThat(events("git"))
        .extracting(event -> event.get("verdict") + " " + event.get("key"))
        .contains(
            "allowed remote.origin.url", "allowed branch.topic.merge", "denied core.hookspath");
    assertThat(
            unconfined(
                    "git rev-parse --abbrev-ref @{u} main@{u} && git -C ~/r.git log -1 --format=%s")
                .ok())
        .isEqualTo("origin/topic\norigin/main\nsecond");
    assertThat(read(".git/config")).contains("# mine").doesNotContainIgnoringCase("hooksPath");
    assertThat(read("~/r.git/config")).isEqualTo(remote);
    assertThat(path("~/r.git/hooks/update")).doesNotExist();
    assertThat(unconfined("stat -c %a .git/config").ok()).isEqualTo("644");
    assertThat(confined("git remote set-url origin https://example.test/r").exits(0).err())
        .contains("the run changed remote.origin.url");
    quietly("git remote remove origin && git sparse-checkout set docs");
    assertThat(read(".git/config")).doesNotContain("origin");
    assertThat(unconfined("git sparse-checkout list").ok()).isEqualTo("docs");
  }

  @Test
  void stashRebaseAndPackingLeaveASoundRepository() throws Exception {
    unconfined("git branch gone && git tag -am v1 v1 && git pack-refs --all").ok();
    quietly(
        """
        set -e
        git switch -qc topic && echo topic > other && git add other && git commit -qm topic
        git switch -q main && echo two >> file && git commit -qam two
        git rebase -q main topic
        git branch -qD gone
        echo three >> file && git stash -q
        git gc -q && ! test -f .git/refs/heads/topic
        git config core.splitIndex true 2>/dev/null; git update-index --split-index
        git config --unset core.splitIndex
        """);
    assertThat(
            unconfined(
                    "git fsck --no-dangling && git status -sb && git log --format=%s && git branch && git stash pop -q && cat file")
                .ok())
        .isEqualTo("## topic\ntopic\ntwo\nfirst\n  main\n* topic\none\ntwo\nthree");
  }

  @Test
  void aRebaseIsContinuedOnTheHostWithoutItsCommands() throws Exception {
    unconfined(
            "git switch -qc topic && echo topic > file && git commit -qam topic && git switch -q main && echo main > file && git commit -qam main")
        .ok();
    String start = "! git rebase -q -x 'touch ~/ran' main topic";
    String finish = "echo both > file && git add file && GIT_EDITOR=true git rebase --continue";
    unconfined(start + " && " + finish + " && rm ~/ran && git reset -q --hard topic@{1}").ok();
    assertThat(confined(start).exits(0).err()).contains("exec lines commented out");
    unconfined(finish).ok();
    assertThat(path("~/ran")).doesNotExist();
    assertThat(unconfined("git status -sb && git log --format=%s").ok())
        .isEqualTo("## topic\ntopic\nmain\nfirst");
  }

  @Test
  void withoutMountsWhatWouldWorkOnlyInsideIsRefused() throws Exception {
    CommandResult result =
        confined(
            "git commit -q --allow-empty -m second; git config core.pager x; git config core.pager; git rebase -q -x 'echo ran' HEAD~",
            "--backend",
            "landlock");
    result.failsWith("core.pager was not changed", "would run the commands in it");
    assertThat(result.out()).isEmpty();
    assertThat(unconfined("git status -sb && ! grep -r 'echo ran' .git").ok()).isEqualTo("## main");
  }

  @Test
  void workTreesAreAddedAndRemoved() throws Exception {
    confined(
            """
            set -e
            git worktree add -q kept && git -C kept commit -q --allow-empty -m inner
            git worktree add -q brief && git worktree remove brief
            """)
        .ok();
    assertThat(
            unconfined(
                    "ls .git/worktrees && git -C kept status -sb && git log -1 --format=%s kept --")
                .ok())
        .isEqualTo("kept\n## kept\ninner");
    quietly("git -C kept switch -qc next");
    assertThat(unconfined("git -C kept branch --show-current").ok()).isEqualTo("next");
  }

  @Test
  void submodulesAreAddedUpdatedAndCommittedTo() throws Exception {
    unconfined("git clone -q . ~/origin").ok();
    confined(
            ALLOW_FILES + "submodule -q add ~/origin src/hooks && git commit -qm add",
            "--read",
            "~/origin")
        .ok();
    String state =
        "git status --porcelain && git submodule foreach -q 'git fsck --no-dangling && git log -1 --format=%s'";
    assertThat(unconfined(state).ok()).isEqualTo("first");

    unconfined("git clone -q . ~/second").ok();
    folder = path("~/second");
    confined(ALLOW_FILES + "submodule -q update --init", "--read", "~/origin").ok();
    assertThat(unconfined(state).ok()).isEqualTo("first");
    quietly("git -C src/hooks commit -q --allow-empty -m inner && git commit -qam outer");
    assertThat(unconfined(state).ok()).isEqualTo("inner");
  }

  @Test
  void bothSidesWorkDuringOneRun() throws Exception {
    String listing = unconfined("find . | sort").ok();
    RunningCommand run =
        startConfined(
                """
                set -e
                git config alias.mine status
                echo ready; read go
                test "$(git config host.note) $(git branch --show-current)" = "set hosts"
                until git mine -s 2>/dev/null; do sleep 0.02; done
                echo inside > other && git add other && git commit -qm inside && git config user.name Inside
                echo done; read go
                """)
            .awaitOutput("ready");
    assertThat(unconfined("find . | sort").ok()).isEqualTo(listing);
    unconfined(
            "git switch -qc hosts && echo host >> file && git commit -qam host && git config host.note set")
        .ok();
    run.type("\n").awaitOutput("done");
    unconfined("test $(git config user.name) = Inside && ! git config alias.mine").ok();
    unconfined("git commit -q --allow-empty -m last").ok();
    assertThat(run.type("\n").finish().ok()).isEqualTo("ready\ndone");
    assertThat(unconfined("git status -sb && git log --format=%s && git config host.note").ok())
        .isEqualTo("## hosts\nlast\ninside\nhost\nfirst\nset");
  }

  @Test
  void bothSidesSetKeysAtOnceBeneathAKeyThatWorksOnlyInside() throws Exception {
    String keys =
        "for i in $(seq 40); do until git config branch.%s$i.description x 2>>~/errors; do :; done; done; grep -v 'could not lock' ~/errors; true";
    RunningCommand run =
        startConfined("git config alias.mine status; echo ready; read go; " + keys.formatted("in"))
            .awaitOutput("ready");
    run.type("\n");
    assertThat(unconfined(keys.formatted("out")).ok()).isEmpty();
    assertThat(run.finish().ok()).isEqualTo("ready");
    assertThat(unconfined("git config --get-regexp 'description|alias'").ok().lines()).hasSize(80);
  }

  private void stop(RunningCommand run, String signal) throws Exception {
    long pid = run.handle().pid();
    unconfined("kill -" + signal + " " + pid).ok();
    RunningCommand.until(
        "Berm has stopped",
        () ->
            unconfined("! grep -L '^State:.T' /proc/" + pid + "/task/*/status | grep .").status()
                == 0);
  }

  @Test
  void aSuspendedJobResumesWithTheHostsChanges() throws Exception {
    // The kernel suspends no job whose process group is orphaned, so it gets one of its own.
    wrapper.addAll(List.of("perl", "-e", "setpgrp; exec @ARGV"));
    RunningCommand run =
        startConfined("echo ready; read go; read head < .git/HEAD; echo $head")
            .awaitOutput("ready");
    stop(run, "TSTP");
    run.type("\n");
    unconfined("git switch -qc hosts && kill -CONT " + run.handle().pid()).ok();
    assertThat(run.finish().ok()).endsWith("refs/heads/hosts");
  }

  @Test
  void whatGitConfirmedOutlastsAKill() throws Exception {
    RunningCommand run =
        startConfined(
                "git switch -qc topic && echo two >> file && git add file && git pack-refs --all && git remote add a /a && git config user.name Inside && git config core.pager x && echo done; read go")
            .awaitOutput("done");
    run.close();
    run.finish();
    assertThat(
            unconfined(
                    "git status -sb && git remote && git config user.name && ! git config core.pager && find .git -name '*.lock' -o -name '.berm*'")
                .ok())
        .isEqualTo("## topic\nM  file\na\nInside");
    assertThat(quietly("true")).isEmpty();
  }

  @Test
  void theUsersRulesKeepTheirMeaning() throws Exception {
    String config = read(".git/config");
    confined("cat .git/HEAD", "--hide", ".git").failsWith("Permission denied");
    confined("git branch x", "--protect", ".git").failsWith("Read-only file system");
    confined("git remote add a /a", "--protect", ".git/config").failsWith("could not");
    confined("cat .git/config", "--hide", ".git/config").failsWith("Permission denied");
    assertThat(read(".git/config")).isEqualTo(config);
    quietly(
        "git config core.pager x && echo '# more' >> .git/config && touch .git/hooks/mine",
        "--write",
        ".git/config",
        "--write",
        ".git/hooks");
    assertThat(read(".git/config")).contains("pager = x", "# more");
    assertThat(path(".git/hooks/mine")).exists();
    assertThat(berm("why", "write", ".git/config").exits(1).out()).contains("harmless");
  }

  @Test
  void underALayerTheConfigIsFilteredByApply() throws Exception {
    confined(
            "git remote add a /a && git config core.pager x; touch .git/hooks/new; true",
            "--review")
        .ok();
    assertThat(read(".git/config")).doesNotContain("remote");
    berm("apply");
    assertThat(path(".git/hooks/new")).doesNotExist();
    assertThat(read(".git/config")).contains("url = /a").doesNotContain("pager");
  }
}
