package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Nothing outside the grants is written, and nothing hidden is read. */
class FileAccessTest extends KernelFixture {
  @Test
  void onlyTheProjectIsWritten() throws Exception {
    Path outside = write("../../outside/file", "before");
    write("~/data/file", "before");
    unconfined("printf before > " + outside + " && printf before > ~/data/file").ok();
    confined("echo after > " + outside).failsWith("Directory nonexistent");
    for (String attempt :
        List.of(
            "echo x > ~/data/file",
            "rm ~/data/file",
            "chmod 777 ~/data/file",
            "ln -s ~/data/file soft && (sh -c 'echo x > soft')")) {
      confined(attempt, "--read", "~/data").failsWith("Read-only file system");
    }
    confined("ln ~/data/file hard", "--read", "~/data").failsWith("Invalid cross-device link");
    confined("echo made > new && echo private > ~/new").ok();
    assertThat(read("new")).isEqualTo("made\n");
    assertThat(path("~/new")).doesNotExist();
    assertThat(outside).hasContent("before");
    assertThat(read("~/data/file")).isEqualTo("before");
  }

  @Test
  void hiddenFilesAreNotReadByAnyName() throws Exception {
    write("~/.ssh/id", "made-up");
    write("keys/deep/a.pem", "made-up");
    write("secrets/token", "made-up");
    write("app/[id]/b.key", "made-up");
    String[] hide = {"--hide", "*.pem", "--hide", "secrets/", "--hide", "app/[id]/*.key"};
    unconfined(
            "ln -s ~/.ssh/id out && cat out keys/deep/a.pem secrets/token && ln keys/deep/a.pem h && rm h")
        .ok();
    confined("cat out", hide).failsWith("No such file");
    for (String attempt :
        List.of(
            "cat keys/deep/a.pem",
            "cat secrets/token",
            "cat 'app/[id]/b.key'",
            "ln -s keys/deep/a.pem soft && (sh -c 'cat soft')",
            "cat /proc/self/root$PWD/secrets/token")) {
      assertThat(confined(attempt, hide).failsWith("Permission denied").out()).isEmpty();
    }
    confined("ln keys/deep/a.pem hard", hide).failsWith("Permission denied");
    confined("chmod 644 keys/deep/a.pem", hide).failsWith("Permission denied");
    confined("mv secrets open", hide).failsWith("Permission denied");
    confined("mv keys other && cat other/deep/a.pem", hide)
        .failsWith("cat: other/deep/a.pem: Permission denied");
    assertThat(read("other/deep/a.pem")).isEqualTo("made-up");
  }

  @Test
  void filesStillMoveInAndOutOfAFolderThatHoldsAHiddenOne() throws Exception {
    write("app/.env", "made-up");
    write("file", "text");
    assertThat(
            confined(
                    "python3 -c 'import os; os.rename(\"file\", \"app/file\")' && cat app/.env app/file")
                .ok())
        .isEqualTo("text");
  }

  @Test
  void credentialsStayHiddenInAWideGrant() throws Exception {
    write("~/notes", "notes");
    write("~/.env", "made-up");
    write("~/.aws/credentials", "made-up");
    write("~/.config/gh/hosts.yml", "made-up");
    write("~/dotfiles/ssh/id", "made-up");
    String script =
        "cat ~/.env ~/.aws/credentials ~/.config/gh/hosts.yml ~/.ssh/id ~/dotfiles/ssh/id";
    assertThat(unconfined("ln -s dotfiles/ssh ~/.ssh && " + script).ok())
        .isEqualTo("made-up".repeat(5));
    for (String[] grant : new String[][] {{"--read", "~"}, {"--write", "~"}, {"--read", "/"}}) {
      CommandResult result =
          confined(
              "echo x > mine && echo x > $(mktemp -p /tmp) && test -f $(mktemp -p ~ || echo /) && cat ~/notes; "
                  + script,
              grant);
      assertThat(result.failsWith("hosts.yml: Permission denied").out()).isEqualTo("notes");
    }
    assertThat(confined("cat ~/.aws/credentials", "--read", "~/.aws").ok()).isEqualTo("made-up");
  }

  @Test
  void aKeyInAnotherUsersClosedFolderStopsNoRun() throws Exception {
    write("volume/server.key", "made-up");
    unconfined("python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"volume/socket\")'")
        .ok();
    asRoot("chmod", "700", path("volume").toString());
    asRoot("chown", "-R", "999:999", path("volume").toString());
    assertThat(confined("! cat volume/server.key 2>/dev/null").ok()).isEmpty();
  }

  @Test
  void aWritableHomeKeepsWhatTheHostRuns() throws Exception {
    write("~/.bashrc", "before");
    write("~/tools/bin/tool", "before");
    env.put("PATH", path("~/tools/bin") + ":" + env.get("PATH"));
    write("~/other/.env", "made-up");
    unconfined("touch ~/.bashrc ~/tools/bin/tool && git init -q ~/other").ok();
    assertThat(
            confined(
                    "test -s ~/other/.env && exit 1; for f in .bashrc tools/bin/tool .profile other/.mcp.json other/.git/hooks/pre-commit; do echo x > ~/$f; done",
                    "--write",
                    "~")
                .exits(0)
                .err())
        .contains(
            ".mcp.json is held",
            "pre-commit is held",
            ".bashrc is held",
            "bin/tool is held",
            ".profile is held");
    assertThat(path("~/.profile")).doesNotExist();
    assertThat(read("~/.bashrc") + read("~/tools/bin/tool")).isEqualTo("beforebefore");
  }

  @Test
  void aFolderClosedInOneRunShowsNoSecretInTheNext() throws Exception {
    write("~/.config/gh/hosts.yml", "made-up");
    write("app/.env", "made-up");
    write("~/sibling/.env", "made-up");
    String[] grants = {"--write", "~", "--write", "~/sibling"};
    String reopen =
        "chmod 700 ~/.config app ~/sibling; cat ~/.config/gh/hosts.yml app/.env ~/sibling/.env";
    env.put("XDG_CONFIG_HOME", base.resolve("config").toString());
    for (String mode : List.of("000", "100", "400")) {
      confined("chmod " + mode + " app ~/sibling ~/.config", grants).ok();
      assertThat(confined(reopen, grants).out()).as(mode).isEmpty();
      assertThat(unconfined(reopen).ok()).isEqualTo("made-up".repeat(3));
    }
  }

  @Test
  void aGrantThatAnotherRunMovesInThePrivateHomeTakesNoWrites() throws Exception {
    makeFolder(path("~/src/lib"));
    RunningCommand run =
        startConfined(
                "echo ready; read go; ls ~/moved; echo x > ~/moved/lib/.envrc",
                "--write",
                "~/src/lib")
            .awaitOutput("ready");
    confined("mv ~/src ~/moved").ok();
    assertThat(run.type("\n").finish().failsWith("Permission denied").out()).endsWith("lib\n");
    assertThat(path("~/src/lib/.envrc")).doesNotExist();
    unconfined("echo x > ~/src/lib/.envrc").ok();
  }

  @Test
  void aGrantFollowsNoLinkThatASandboxMade() throws Exception {
    write("~/private/diary", "made-up");
    makeFolder(path("data"));
    confined("rmdir data && ln -s ~/private data").ok();
    assertThat(unconfined("cat data/diary").ok()).isEqualTo("made-up");
    confined("cat data/diary", "--read", "data")
        .isRefused("is a link that a sandbox could have changed");
    env.put("PATH", path("data") + ":" + env.get("PATH"));
    confined("cat data/diary").failsWith("No such file");
  }

  @Test
  void aLinkInThePrivateHomeRedirectsNoMount() throws Exception {
    Path victim = makeFolder(base.resolve("victim"));
    confined("ln -s " + victim + " ~/data").ok();
    write("~/data/set/file", "text");
    assertThat(confined("cat ~/data/set/file", "--read", "~/data/set").ok()).isEqualTo("text");
    assertThat(victim).isEmptyDirectory();
  }

  @Test
  void noProgramIsRunFromTheProject() throws Exception {
    commitAll();
    for (String name :
        List.of("git", "bwrap", "java", "readlink", "dirname", "env", "uname", "monitor")) {
      write("bin/" + name, "#!/bin/sh\necho " + name + " >> " + base.resolve("ran") + "\n");
    }
    write(".env", "made-up");
    unconfined(
            "git config core.fsmonitor $PWD/bin/monitor && git status && rm " + base.resolve("ran"))
        .ok();
    env.put("PATH", path("bin") + ":.:" + env.get("PATH"));
    confined("true").ok();
    berm("plan").ok();
    assertThat(base.resolve("ran")).doesNotExist();
  }

  @Test
  void namesThatAreNotTextAreHiddenToo() throws Exception {
    env.put("LANG", "C");
    unconfined(
            "mkdir \"$(printf 'a\\377\\n b')\" && cd a* && printf made-up > .env && printf text > open")
        .ok();
    assertThat(confined("cat a*/.env a*/open").ok()).isEqualTo("text");
  }
}
