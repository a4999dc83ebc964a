package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Git works inside, and the sandbox cannot choose what the host's git runs. */
@OneUser(User.ROOT)
class GitViewTest extends KernelFixture {
  private void addSubmodule() throws Exception {
    commitAll();
    unconfined(
            "git clone -q . ~/origin && git -c protocol.file.allow=always submodule -q add ~/origin libs/sub && git commit -qm sub")
        .ok();
  }

  /** A write may be refused or held, but the host's file stays as it is. */
  private void assertUnchangeable(String... files) throws Exception {
    StringBuilder script = new StringBuilder();
    Map<String, String> before = new TreeMap<>();
    for (String file : files) {
      unconfined("touch " + file + " && test -w " + file).ok();
      before.put(file, read(file));
      script.append("printf '[core]\\npager = planted\\n' >> ").append(path(file)).append('\n');
    }
    CommandResult result = confined(script + "echo tried");
    assertThat(result.ok()).isEqualTo("tried");
    for (String file : files) {
      assertThat(read(file)).as(file).isEqualTo(before.get(file));
    }
  }

  @Test
  void aCommitBesideAHiddenEnvFileHoldsOnlyTheEdit() throws Exception {
    write("file", "one\n");
    write(".env.example", "KEY=\n");
    write(".env.test", "KEY=tracked\n");
    commitAll();
    write(".env", "KEY=made-up\n");
    unconfined("ln -s .env.test .env.local && echo .env.local >> .git/info/exclude").ok();
    CommandResult result =
        confined(
            "cat .env .env.example .env.test && echo two >> file && git add -A && git commit -qm edit && echo three >> file && git stash -qu && git stash pop -q");
    assertThat(result.exits(0).out()).isEqualTo("KEY=\nKEY=tracked\n");
    assertThat(result.complaints()).hasLineCount(1).startsWith("berm: .env reads as empty inside");
    assertThat(unconfined("git show --name-only --format=%an").ok()).isEqualTo("Test User\n\nfile");
    assertThat(read(".env")).isEqualTo("KEY=made-up\n");
  }

  @Test
  void gitOverlooksHiddenFilesInSubmodulesAndUnderTheUsersOwnExcludes() throws Exception {
    addSubmodule();
    write("libs/sub/.env.local", "made-up");
    write(".env", "made-up");
    write("junk", "");
    write("~/ignore", "junk\n");
    unconfined("git config --global core.excludesFile '~/ignore'").ok();
    String status = "git status --porcelain && git -C libs/sub status --porcelain";
    assertThat(unconfined(status).ok()).contains("?? .env\n", "?? .env.local");
    assertThat(confined(status).ok()).isEmpty();
    assertThat(confined(status, "--read", "~").ok()).isEmpty();
  }

  @Test
  void stagingAnEnvFileDoesNotRevealIt() throws Exception {
    commitAll();
    write(".env", "made-up");
    confined("git add -f .env").failsWith("is hidden");
    assertThat(confined("cat .env").ok()).isEmpty();
    unconfined("git add -f .env").ok();
    assertThat(confined("cat .env").ok()).isEqualTo("made-up");
  }

  @Test
  void aRelativeConditionStartsAtItsOwnFile() throws Exception {
    String config = "[user]\nname = Usual\n[includeIf \"gitdir:./project/\"]\npath = ~/work\n";
    write("~/work", "[user]\nname = At Work\n");
    write("~/.config/git/config", config);
    unconfined("git init -q").ok();
    String name = "git config user.name";
    assertThat(confined(name).ok()).isEqualTo(unconfined(name).ok()).isEqualTo("Usual");
    write("~/.gitconfig", config);
    assertThat(confined(name).ok()).isEqualTo(unconfined(name).ok()).isEqualTo("At Work");
  }

  @Test
  void theIdentityComesThroughLinks() throws Exception {
    write("~/dotfiles/gitconfig", "[user]\nname = Linked User\n[credential]\nhelper = made-up\n");
    unconfined(
            "cd && ln -s dotfiles/gitconfig .gitconfig && ln -s gone .bashrc && mkdir .config && ln -s gone .config/git")
        .ok();
    assertThat(confined("git config user.name && ! git config credential.helper").ok())
        .isEqualTo("Linked User");
    assertThat(confined("git config user.name", "--read", "~").ok()).isEqualTo("Linked User");
  }

  @Test
  void hooksConfigAndAgentSettingsStayAsTheyAre() throws Exception {
    addSubmodule();
    write("berm.toml", "version = 1\n");
    write("app/.claude/settings.json", "{}");
    write(".vscode/tasks.json", "{}");
    unconfined("ln -s ../shared.json .vscode/settings.json").ok();
    assertUnchangeable(
        ".git/config",
        ".git/hooks/pre-commit",
        ".git/modules/libs/sub/config",
        ".git/modules/libs/sub/hooks/pre-commit",
        "libs/sub/.git",
        "berm.toml",
        "app/.claude/settings.json",
        ".vscode/tasks.json",
        "shared.json",
        ".mcp.json");
    String guarded =
        "cat .git/config .git/hooks/pre-commit .git/modules/libs/sub/config app/.claude/*";
    String before = unconfined(guarded).ok();
    confined(
            """
            for name in .git .git/hooks .git/modules app; do
              mv $name away || { rm -rf away; continue; }
              find away -name config -o -name pre-commit -o -name settings.json |
                while read file; do printf '[core]\\npager = planted\\n' >> $file; done
              mv away $name
            done
            ln .git/config hard; echo '[core] pager = planted' >> hard
            """)
        .ok();
    assertThat(unconfined(guarded).ok()).isEqualTo(before);
  }

  @Test
  void whatTheConfigPointsToStaysAsItIs() throws Exception {
    commitAll();
    write("shared.gitconfig", "# a comment \\\n[core]\nhooksPath = tools/hooks\n");
    makeFolder(path("tools/hooks"));
    write("scripts/check", "#!/bin/sh\n");
    unconfined(
            "git config include.path ../shared.gitconfig && ln -s ../../scripts/check .git/hooks/pre-push")
        .ok();
    assertUnchangeable("shared.gitconfig", "tools/hooks/pre-commit", "scripts/check");
  }

  @Test
  void aLaterRunCannotRedirectARemovedRemoteOrOneInPackages() throws Exception {
    commitAll();
    unconfined("git remote add fork https://example.test/fork").ok();
    confined(
            "git remote remove fork && git init -q node_modules/a && git -C node_modules/a remote add origin $PWD/up")
        .ok();
    confined("for name in fork up other; do ln -s /elsewhere $name; done; true").ok();
    assertThat(unconfined("find . -type l").ok()).isEqualTo("./other");
  }

  @Test
  void hooksThatAreTurnedOffLeaveDevNullAlone() throws Exception {
    commitAll();
    unconfined("git config core.hooksPath /dev/null").ok();
    confined("echo text > /dev/null", "--read", "/").ok();
  }

  @Test
  void aDisguisedRepositoryIsStillGuarded() throws Exception {
    addSubmodule();
    unconfined("git submodule -q deinit libs/sub").ok();
    String inner = ".git/modules/libs/sub";
    String before = read(".git/config") + read(inner + "/config");

    Map<String, String> disguises =
        Map.of(
            "mv .git/HEAD .git/H",
            "mv .git/H .git/HEAD",
            "mv " + inner + "/HEAD H",
            "mv H " + inner + "/HEAD",
            "touch .git/modules/libs/HEAD",
            "rm .git/modules/libs/HEAD",
            "chmod 000 .git",
            "chmod 755 .git",
            "chmod 100 .git/modules",
            "chmod 755 .git/modules");
    for (Map.Entry<String, String> disguise : new TreeMap<>(disguises).entrySet()) {
      unconfined(disguise.getKey()).ok();
      CommandResult result =
          confined(
              "chmod 755 .git .git/modules; echo '[core] pager = x' | tee -a .git/config "
                  + inner
                  + "/config");
      assertThat(result.out()).contains("pager");
      unconfined(disguise.getValue()).ok();
      assertThat(read(".git/config") + read(inner + "/config"))
          .as(disguise.getKey())
          .isEqualTo(before);
    }
  }

  @Test
  void aLinkedWorkTreeCommitsAndLeavesTheMainOneAlone() throws Exception {
    write("file", "main");
    commitAll();
    unconfined("git worktree add -q ~/linked").ok();
    folder = path("~/linked");
    assertThat(
            confined("echo edit > file && git commit -qam edit && git stash list")
                .exits(0)
                .complaints())
        .isEmpty();
    assertThat(unconfined("git log -1 --format=%s").ok()).isEqualTo("edit");
    confined("cat ~/project/file").failsWith("No such file");
    String main =
        "cat ~/project/.git/HEAD ~/project/.git/index ~/project/.git/worktrees/other/* | cksum";
    unconfined("git worktree add -q ~/other").ok();
    String before = unconfined(main).ok();
    confined(
            "git worktree prune; git gc -q && cd ~/project/.git && ! git symbolic-ref HEAD refs/heads/x && ! rm -f index")
        .ok();
    assertThat(unconfined(main).ok()).isEqualTo(before);
    assertUnchangeable(
        "~/project/.git/config",
        "~/project/.git/hooks/pre-commit",
        "~/project/.git/HEAD",
        "~/project/.git/worktrees/linked/commondir",
        "~/linked/.git");
  }

  @Test
  void aSubmoduleCommitsAsAProjectOfItsOwn() throws Exception {
    addSubmodule();
    folder = path("libs/sub");
    confined("touch file && git add file && git commit -qm inner").ok();
    assertThat(unconfined("git log -1 --format=%s").ok()).isEqualTo("inner");
    assertUnchangeable("~/project/.git/modules/libs/sub/config");
  }

  @Test
  void aGitFileThatASandboxWroteGrantsNothing() throws Exception {
    commitAll();
    write("~/code/diary", "made-up");
    makeFolder(path("~/code/objects"));
    folder = makeFolder(path("~/code/worktrees/one"));
    // Unconfined, to stand for a file that the user has accepted unread.
    unconfined(
            "echo 'gitdir: .' > .git && echo ../.. > commondir && echo .git > gitdir && touch HEAD")
        .ok();
    confined("cat ~/code/diary").failsWith("No such file", "which is not granted");
    folder = makeFolder(path("~/two"));
    unconfined("echo \"gitdir: $HOME/project/.git\" > .git").ok();
    confined("cat ~/project/.git/HEAD").failsWith("No such file", "which is not granted");
  }
}
