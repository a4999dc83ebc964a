package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GitKind;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A sandbox shares a repository with the user on git's own locks, as a second terminal does. */
@OneUser
class GitBesideUserTest extends KernelFixture {
  /** Where the agent runs. Each test holds without Berm too. */
  enum Side {
    UNCONFINED,
    BUBBLEWRAP,
    LANDLOCK
  }

  /** Git's editor or hook, which keeps git waiting until a line is typed. */
  private static final String PAUSE =
      "#!/bin/sh\necho paused >&4; read go <&3; echo message > ${1-/dev/null}\n";

  private static final String PAUSING = "exec 3<&0 4>&1; ";

  private static final String COMMITS =
      """
      for i in 1 2 3 4 5 6 7 8; do
        echo $i > %1$s$i
        until git add %1$s$i && git commit -qm %1$s$i %1$s$i; do git log --format=%%s | grep -qx %1$s$i && break; done
      done 2>/dev/null; true
      """;

  @BeforeEach
  void commit() throws Exception {
    write("file", "one\n");
    commitAll();
  }

  private RunningCommand agent(Side side, String script) throws Exception {
    return side == Side.UNCONFINED
        ? user(script)
        : startConfined(script, GitKind.options("--backend", side.name().toLowerCase(Locale.ROOT)));
  }

  private RunningCommand user(String script) throws Exception {
    return start(List.of("/bin/sh", "-c", script));
  }

  @ParameterizedTest
  @EnumSource
  void commitsOfEverySideOutlastTheUsersGc(Side side) throws Exception {
    RunningCommand one =
        agent(side, "echo ready; read go\n" + COMMITS.formatted("a")).awaitOutput("ready");
    RunningCommand two =
        agent(side, "echo ready; read go\n" + COMMITS.formatted("b")).awaitOutput("ready");
    RunningCommand gc = user("until test -e ~/stop; do git gc -q; done; true");
    one.type("\n");
    two.type("\n");
    unconfined(COMMITS.formatted("c")).ok();
    one.finish().ok();
    two.finish().ok();
    write("~/stop", "");
    gc.finish().ok();
    assertThat(unconfined("git log --format=%s").ok().lines()).hasSize(25).doesNotHaveDuplicates();
    assertThat(unconfined("git fsck --no-dangling && git log --diff-filter=D --oneline").ok())
        .isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void oneGcRunsAtATime(Side side) throws Exception {
    write("bin/pause", PAUSE);
    write("bin/git", "#!/bin/sh\n[ $1 != rerere ] || exec bin/pause\nexec /usr/bin/git \"$@\"\n");
    String slow = PAUSING + "git --exec-path=$PWD/bin gc -q"; // which runs "git rerere" last
    RunningCommand user = user(slow).awaitOutput("paused");
    agent(side, "git gc -q").finish().failsWith("running");
    user.finish().ok();
    RunningCommand agent = agent(side, slow).awaitOutput("paused");
    unconfined("git gc -q").failsWith("gc is already running");
    agent.finish().ok();
    unconfined("git gc -q").ok();
  }

  @ParameterizedTest
  @EnumSource
  void theAgentMeetsTheLockOfTheUsersOpenEditor(Side side) throws Exception {
    write("~/pause", PAUSE);
    write("file", "the user's\n");
    RunningCommand user = user(PAUSING + "GIT_EDITOR=~/pause git commit -qa").awaitOutput("paused");
    RunningCommand agent =
        agent(
                side,
                "touch new; git add new; echo tried; read go; git add new && git commit -qm new")
            .awaitOutput("tried");
    user.type("\n").finish().ok();
    assertThat(agent.type("\n").finish().exits(0).err()).contains("index.lock': File exists");
    assertThat(unconfined("git status -s && git show HEAD:file").ok()).isEqualTo("the user's");
  }

  @ParameterizedTest
  @EnumSource
  void theUserMeetsTheLockOfTheAgentsHook(Side side) throws Exception {
    write(".git/hooks/pre-commit", PAUSE);
    RunningCommand agent =
        agent(side, PAUSING + "echo two > file; git commit -qam two").awaitOutput("paused");
    unconfined("touch new; git add new").failsWith("index.lock': File exists");
    agent.type("\n").finish().ok();
    assertThat(unconfined("git add new && git status -s").ok()).isEqualTo("A  new");
  }

  @ParameterizedTest
  @EnumSource
  void aCommittedNestedRepositoryOutlastsTheUsersCommit(Side side) throws Exception {
    RunningCommand agent =
        agent(
                side,
                "git init -q in && git -C in commit -q --allow-empty -m a && touch agents && git add -A && git commit -qm agent && echo done; read go")
            .awaitOutput("done");
    unconfined("touch users && git add users && git commit -qm user").ok();
    agent.type("\n").finish().ok();
    assertThat(unconfined("git status -s && git ls-tree --name-only HEAD").ok())
        .isEqualTo("agents\nfile\nin\nusers");
  }

  @ParameterizedTest
  @EnumSource
  void theUsersOtherWorkTreesAreUnharmed(Side side) throws Exception {
    unconfined(
            """
            git worktree add -q ~/other && git worktree add -q --detach ~/loose
            git -C ~/loose commit -q --allow-empty -m detached
            cd ~/other && git commit -q --allow-empty -m own && echo staged > new && git add new
            """)
        .ok();
    agent(side, "git worktree prune; git gc -q --prune=now && ! git branch -D other").finish().ok();
    assertThat(
            unconfined(
                    "git fsck --no-dangling && git -C ~/loose log -1 --format=%s && cd ~/other && git log -1 --format=%s && git show :new")
                .ok())
        .isEqualTo("detached\nown\nstaged");
  }

  @ParameterizedTest
  @EnumSource
  void onlyWithoutBermDoesAWriteFollowAHardLinkOut(Side side) throws Exception {
    write("~/store/index.js", "stored\n");
    unconfined("git clone -q . ~/clone && ln ~/store/index.js .").ok();
    String object = unconfined("git rev-parse HEAD:file | sed 's,..,.git/objects/&/,'").ok();
    agent(side, "echo patched >> index.js && chmod u+w %1$s && echo junk > %1$s".formatted(object))
        .finish()
        .ok();
    assertThat(read("index.js") + read(object)).isEqualTo("stored\npatched\njunk\n");
    assertThat(read("~/store/index.js").contains("patched")).isEqualTo(side == Side.UNCONFINED);
    assertThat(unconfined("git -C ~/clone fsck").status() != 0).isEqualTo(side == Side.UNCONFINED);
  }

  @ParameterizedTest
  @EnumSource(names = {"BUBBLEWRAP", "LANDLOCK"})
  void maintenanceFinishesBeforeAShortRunEnds(Side side) throws Exception {
    unconfined(
            """
            git config gc.autoPackLimit 1; git config maintenance.strategy gc
            for i in 1 2; do git commit -q --allow-empty -m $i; git repack -q; done
            """)
        .ok();
    String packs =
        "ls .git/objects/pack | grep -c 'pack$'; find .git -name '*.lock' -o -name gc.pid";
    assertThat(unconfined(packs).ok()).isEqualTo("2");
    agent(side, GitKind.LATEST.script("exec git commit -q --allow-empty -m last")).finish().ok();
    assertThat(unconfined(packs).ok()).isEqualTo("1");
  }

  @ParameterizedTest
  @EnumSource(names = {"BUBBLEWRAP", "LANDLOCK"})
  void aGitThatARunLeavesBehindGivesUpItsLock(Side side) throws Exception {
    write("file", "two\n");
    RunningCommand agent =
        agent(side, "GIT_EDITOR='echo paused; sleep 1000; :' git commit -qa & read go")
            .awaitOutput("paused");
    assertThat(path(".git/index.lock")).exists();
    agent.type("\n").finish().ok();
    assertThat(path(".git/index.lock")).doesNotExist();
  }
}
