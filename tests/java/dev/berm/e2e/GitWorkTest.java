package dev.berm.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Ordinary git commands work inside, and what they do lasts. */
@OneUser
class GitWorkTest extends KernelTest {
  private static final String ALLOW_FILES = "git -c protocol.file.allow=always ";

  @BeforeEach
  void commit() throws Exception {
    write("file", "one\n");
    commitAll();
  }

  private String quietly(String script, String... options) throws Exception {
    Result result = confined(script, options);
    assertThat(result.exits(0).err()).doesNotContain("berm:");
    return result.ok();
  }

  private void awaitOnHost(String check) throws Exception {
    Running.until(check, () -> unconfined(check).status() == 0);
  }

  @Test
  void remotesAndTrackingLastAndSettingsThatRunProgramsDoNot() throws Exception {
    unconfined(
            "git clone -q --bare . ~/r.git && git -C ~/r.git branch topic && echo '# mine' >> .git/config")
        .ok();
    String remote = read("~/r.git/config");
    Result result =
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
            ! touch ~/r.git/hooks/update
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
        git gc -q && test -f .git/refs/heads/topic
        git pack-refs --all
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
    Running run =
        startConfined(
                """
                set -e
                git config alias.mine status
                echo ready; read go
                until [ "$(git config host.key)$(git branch --show-current)" = sethosts ] && git diff --cached --quiet
                do sleep 0.02; done
                git mine -s
                echo inside > other && git add other && git commit -qm inside && git config user.name Inside
                echo done; read go
                """)
            .awaitOutput("ready");
    Running.until("the copy is watched", () -> watches(run));
    assertThat(unconfined("find . | sort").ok()).isEqualTo(listing);
    unconfined(
            "git switch -qc hosts && echo host >> file && git commit -qam host && git config host.key set")
        .ok();
    run.type("\n").awaitOutput("done");
    awaitOnHost("git diff --cached --quiet && test $(git config user.name) = Inside");
    unconfined("git commit -q --allow-empty -m last").ok();
    assertThat(run.type("\n").finish().ok()).isEqualTo("ready\ndone");
    assertThat(unconfined("git status -sb && git log --format=%s && git config host.key").ok())
        .isEqualTo("## hosts\nlast\ninside\nhost\nfirst\nset");
    assertThat(unconfined("ls ~/.local/state/berm/projects/v1/*/mirrors").ok()).isEmpty();
  }

  private boolean watches(Running run) throws Exception {
    Path folder = Path.of("/proc/" + run.handle().pid() + "/fdinfo");
    return new Running(new ProcessBuilder("grep", "-rqs", "^inotify", folder.toString()).start())
            .finish()
            .status()
        == 0;
  }

  private void stop(Running run, String signal) throws Exception {
    long pid = run.handle().pid();
    unconfined("kill -" + signal + " " + pid).ok();
    Running.until(
        "Berm has stopped",
        () ->
            unconfined("! grep -L '^State:.T' /proc/" + pid + "/task/*/status | grep .").status()
                == 0);
  }

  @Test
  void aSuspendedJobResumesWithTheHostsChanges() throws Exception {
    // The kernel suspends no job whose process group is orphaned, so it gets one of its own.
    wrapper.addAll(List.of("perl", "-e", "setpgrp; exec @ARGV"));
    Running run =
        startConfined("echo ready; read go; read head < .git/HEAD; echo $head")
            .awaitOutput("ready");
    stop(run, "TSTP");
    run.type("\n");
    unconfined("git switch -qc hosts && kill -CONT " + run.handle().pid()).ok();
    assertThat(run.finish().ok()).endsWith("refs/heads/hosts");
  }

  /** Berm is stopped while git works, so that all of it is still in the copy when Berm dies. */
  private void killedAfter(String inside) throws Exception {
    Running run =
        startConfined("echo ready; read go; " + inside + " && echo done; read go")
            .awaitOutput("ready");
    stop(run, "STOP");
    run.type("\n").awaitOutput("done").close();
    run.finish();
  }

  @Test
  void theNextRunDeliversWhatAKilledOneLeft() throws Exception {
    unconfined("git branch old").ok();
    killedAfter(
        "git switch -qc topic && echo two >> file && git add file && git pack-refs --all && git remote add a /a && git config user.name Inside && git config core.pager x");
    unconfined(
            "touch file && git update-index --refresh; git tag hosts $(cut -d' ' -f2 .git/logs/HEAD | head -1) && git pack-refs --all && git config user.name Host")
        .ok();
    // What a kill between taking a lock and using it would leave.
    unconfined(
            "d=.git/berm-$(ls ~/.local/state/berm/projects/v1/*/mirrors).lock; touch $d && ln $d .git/index.lock")
        .ok();
    assertThat(confined("git branch --show-current").exits(0).err())
        .contains("core.pager", "user.name");
    assertThat(
            unconfined(
                    "git status -sb && git for-each-ref --format='%(refname:short)' && git remote && git config user.name && ! git config core.pager && ! ls .git/*.lock")
                .ok())
        .isEqualTo("## topic\nM  file\nmain\nold\ntopic\nhosts\na\nHost");
    assertThat(quietly("true")).isEmpty();

    killedAfter("git switch -q old");
    unconfined("git switch -q main").ok();
    assertThat(confined("true").exits(0).err())
        .contains(".git/HEAD did not reach the host (the host's has changed too)");
    assertThat(
            unconfined(
                    "git branch --show-current && cat ~/.local/state/berm/projects/v1/*/kept/*/HEAD")
                .ok())
        .isEqualTo("main\nref: refs/heads/old");
  }

  @Test
  void aLockOfTheHostsGitIsRespected() throws Exception {
    write(".git/index.lock", "the host's");
    assertThat(confined("echo two >> file && git add file").exits(0).err())
        .contains("holds a lock");
    assertThat(unconfined("cat .git/index.lock && rm .git/index.lock && git diff --cached").ok())
        .isEqualTo("the host's");
    quietly("true");
    assertThat(unconfined("git status -s").ok()).isEqualTo("M  file");
  }

  @Test
  void theUsersRulesKeepTheirMeaning() throws Exception {
    String config = read(".git/config");
    confined("cat .git/HEAD", "--hide", ".git").failsWith("Permission denied");
    confined("git branch x", "--protect", ".git").failsWith("Read-only file system");
    confined("git remote add a /a", "--protect", ".git/config").failsWith("busy");
    Running run =
        startConfined("cat .git/config; echo ready; read go", "--hide", ".git/config")
            .awaitOutput("ready");
    unconfined(
            "cd ~/.local/state/berm/projects/v1/*/mirrors && grep -rq refs/heads . && ! grep -r filemode .")
        .ok();
    assertThat(run.type("\n").finish().exits(0).err()).contains("Permission denied");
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
    assertThat(berm("plan").ok()).containsPattern("mirror +" + path(".git") + " ");
  }

  @Test
  void underALayerTheConfigIsFilteredByApply() throws Exception {
    confined("git remote add a /a && git config core.pager x && ! touch .git/hooks/new", "--review")
        .ok();
    assertThat(read(".git/config")).doesNotContain("remote");
    berm("apply").ok();
    assertThat(read(".git/config")).contains("url = /a").doesNotContain("pager");
  }
}
