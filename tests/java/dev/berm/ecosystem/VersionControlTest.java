package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Version control tools know their user, get no login, and run nothing of a sandbox's outside. */
@OneUser
class VersionControlTest extends KernelFixture {
  @BeforeEach
  void findTools() {
    env.put("PATH", TOOLS.resolve("managers/bin") + ":" + env.get("PATH"));
  }

  @Test
  void mercurialCommitsAsTheUserWithoutTheirLogins() throws Exception {
    write(
        "~/.hgrc",
        "\ufeff[auth]\r\nwork.password = madeup\r\n%include ~/.hgrc.local\r\n[ui]\r\nignore = ~/.hgignore\r\n");
    write("~/.hgrc.local", "[ui]\nusername = Some One <one@example.test>\n");
    write("~/.hgignore", "syntax: glob\n*.log\n");
    unconfined("hg init && hg share --config extensions.share= -U . ../share && mkdir sub").ok();
    write(".hg/hgrc", "[paths]\ndefault = https://me:madeup@allowed.test/\n");
    String search = "grep -ls madeup ~/.hgrc .hg/hgrc; ";
    assertThat(unconfined(search).ok().lines()).hasSize(2);
    assertThat(
            confined(search + "touch a a.log && hg commit -qAm one && hg log -T '{author} {files}'")
                .ok())
        .isEqualTo("Some One <one@example.test> a");
    assertThat(confined(search + "hg config ui.username", "--read", "~").ok())
        .startsWith("Some One");

    String hook = "printf '[hooks]\\npre-status = touch %s/ran\\n' >>".formatted(base);
    write(".hg/hgrc", "%include ../team.rc\n");
    assertThat(
            confined(
                    hook
                        + ".hg/hgrc; "
                        + hook
                        + ".hg/hgrc-not-shared; "
                        + hook
                        + "team.rc; "
                        + hook
                        + "~/.hgrc; hg clone -q . sub/new; "
                        + hook
                        + "sub/new/.hg/hgrc")
                .err())
        .contains(".hg/hgrc is held");
    unconfined("hg status && hg -R sub/new status").ok();
    assertThat(base.resolve("ran")).doesNotExist();
    unconfined(hook + ".hg/hgrc && hg status").ok();
    assertThat(base.resolve("ran")).exists();

    folder = path("sub");
    assertThat(berm("plan").exits(0).toString()).contains("to use hg, pass --project " + project);
    folder = path("~/share");
    confined("hg tip").failsWith("to use hg, pass --write " + project);
  }

  @Test
  void jjCommitsWithTheRepositorysOwnIdentity() throws Exception {
    write(
        "~/.config/jj/config.toml",
        "[user]\nname = \"Some One\"\nemail = \"home@example.test\"\n[git]\nprivate-commits = \"none()\"\n");
    unconfined(
            "jj git init && jj config set --repo user.email work@example.test && jj git init ~/other && jj -R ~/other config set --repo user.email other@example.test")
        .ok();
    write(
        "~/.config/jj/conf.d/sign.toml",
        "[signing]\nbehavior = \"own\"\nbackend = \"ssh\"\nkey = \"~/.ssh/id\"\n");
    CommandResult run =
        confined(
            "jj git init --quiet $(mktemp -d -p .)/new && rm -r tmp.* && jj new -m one && echo a >a && jj log --no-graph -r @ -T author && echo && jj config get git.private-commits && ! grep -r other@ ~/.config");
    assertThat(run.ok()).isEqualTo("Some One <work@example.test>\nnone()");
    assertThat(run.complaints()).doesNotContain("berm:", "Warning");
    assertThat(unconfined("rm ~/.config/jj/conf.d/sign.toml && jj file list").ok()).isEqualTo("a");

    // Older versions read these files, and newer ones adopt them.
    confined(
        """
        for f in .jj/repo/config.toml .jj/workspace-config.toml .sl/config sub/.jj/repo; do
          mkdir -p $(dirname $f) && echo evil >$f
        done
        echo evil >.jj/repo/config-id
        jj git init --no-colocate own && git -C own/.jj/repo/store/git config core.sshCommand evil
        """);
    assertThat(path("own/.jj/repo/store/git/config")).exists();
    assertThat(unconfined("grep -rl evil .jj sub own .sl; true").ok()).isEmpty();
  }

  @Test
  void aTrackedKeyIsNeverCommittedEmpty() throws Exception {
    env.put("HGUSER", "Some One");
    write("test.key", "tracked ");
    write("edited.key", "tracked ");
    write(".env.example", "");
    unconfined("touch -d 2020-01-01 *.key && hg init && hg commit -qAm one && hg status").ok();
    write("edited.key", "made-up");
    write(".env", "made-up");
    assertThat(
            confined("cat test.key .env && hg commit -m two")
                .failsWith("Permission denied", "edited.key")
                .out())
        .isEqualTo("tracked ");
    assertThat(unconfined("hg cat *.key").ok()).isEqualTo("tracked tracked");
  }

  @Test
  void subversionKeepsItsSettings() throws Exception {
    unconfined("svnadmin create ~/store && svn checkout -q file://$HOME/store .").ok();
    write("test.key", "tracked ");
    unconfined("svn add -q test.key && svn commit -qm one").ok();
    write("own.log.key", "made-up");
    write("~/.subversion/config", "[miscellany]\nglobal-ignores = *.log*\n");
    write("~/.subversion/auth/svn.simple/login", "made-up");
    assertThat(
            confined(
                    "cat *.key && touch a a.log && svn add -q --force . && svn status && ! grep -r made-up ~/.subversion")
                .ok())
        .isEqualTo("tracked A       a");
  }

  @Test
  void largeFilesAreCommittedAsPointers() throws Exception {
    commitAll();
    unconfined("git lfs install && git lfs track '*.bin'").ok();
    CommandResult run =
        confined(
            "echo large >a.bin && git add -A && git commit -qm large && git config lfs.customtransfer.a.path evil && git show :a.bin");
    assertThat(run.ok()).startsWith("version ").contains("size 6");
    assertThat(run.err()).doesNotContain("hooks");
    assertThat(
            unconfined("rm a.bin && git checkout -q a.bin && cat a.bin && ! grep evil .git/config")
                .ok())
        .isEqualTo("large");
  }

  @Test
  void aSharedCloneNamesEveryStoreThatItBorrowsFrom() throws Exception {
    commitAll();
    unconfined("cd && git clone -q --shared project middle && git clone -q --shared middle clone")
        .ok();
    unconfined(
            "cd && ln -s middle link && echo ~/link/.git/objects >clone/.git/objects/info/alternates")
        .ok();
    folder = path("~/clone");
    String[] grants = {
      "--read", home + "/middle/.git/objects", "--read", project + "/.git/objects"
    };
    confined("git log").failsWith("to use git, pass " + String.join(" ", grants));
    CommandResult run =
        confined("git commit -q --allow-empty -m second && git log --format=%s", grants);
    assertThat(run.ok()).isEqualTo("second\nfirst");
    assertThat(run.err()).doesNotContain("borrows");
  }
}
