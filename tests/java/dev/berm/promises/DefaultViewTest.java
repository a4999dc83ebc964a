package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Ordinary work needs no policy, and leaves no trace of Berm in the project. */
class DefaultViewTest extends KernelFixture {
  private void onPath(String folder) {
    env.put("PATH", path(folder) + ":" + env.get("PATH"));
  }

  /** A program that works only if it can read a file of its installation. */
  private void install(String program, String needs) throws IOException {
    write(needs, path(program).getFileName() + " ");
    write(program, "#!/bin/sh\ncat " + path(needs) + "\n");
  }

  @Test
  void toolsUnderTheHomeWorkWithoutTheCredentialsBesideThem() throws Exception {
    install("~/.nvm/versions/node/v22/bin/node", "~/.nvm/versions/node/v22/lib/data");
    install("~/.pyenv/shims/python", "~/.pyenv/versions/3.13/lib/data");
    install("~/.cargo/bin/cargo", "~/.rustup/toolchains/stable/lib/data");
    install("~/.sdkman/candidates/java/25/bin/java", "~/.sdkman/candidates/java/25/lib/data");
    install("~/.local/pipx/venvs/black/bin/black", "~/.local/pipx/venvs/black/lib/data");
    install("~/.asdf/shims/ruby", "~/.asdf/installs/ruby/3/lib/data");
    install("~/.asdf/installs/nodejs/22/bin/npm", "~/.asdf/installs/nodejs/22/lib/data");
    install("~/work/bin/own", "~/work/lib/data");
    install("~/sdk-1.2/bin/sdk", "~/sdk-1.2/plugins/data");
    write("~/sdk-1.2/lib/a", "");
    write("~/work/shims/tool", "#!/bin/sh\nprintf tool\n");
    unconfined(
            "ln -s 25 ~/.sdkman/candidates/java/current && mkdir ~/.local/bin && ln -s ../pipx/venvs/black/bin/black ~/.local/bin")
        .ok();
    Stream.of(
            ".nvm/versions/node/v22/bin",
            ".pyenv/shims",
            ".cargo/bin",
            ".sdkman/candidates/java/current/bin",
            ".local/bin",
            ".asdf/installs/nodejs/22/bin",
            ".asdf/shims",
            "work/shims",
            "work/bin",
            "sdk-1.2/bin")
        .forEach(folder -> onPath("~/" + folder));
    List<String> secrets =
        List.of(
            "~/.nvm/versions/node/v22/etc/npmrc",
            "~/.asdf/installs/nodejs/22/etc/npmrc",
            "~/.npmrc",
            "~/.pypirc",
            "~/.cargo/credentials.toml",
            "~/.local/share/app/token",
            "~/work/diary",
            "~/work/src/app",
            "~/work/etc/settings",
            "~/.m2/settings.xml");
    for (String secret : secrets) {
      write(secret, "made-up");
    }
    String peek = "cat " + String.join(" ", secrets);
    assertThat(unconfined(peek).ok()).isEqualTo("made-up".repeat(secrets.size()));

    assertThat(
            confined(
                    "node && python && cargo && java && black && ruby && npm && own && sdk && tool")
                .ok())
        .isEqualTo("node python cargo java black ruby npm own sdk tool");
    assertThat(confined(peek).failsWith("No such file").out()).isEmpty();
    confined("echo > ~/.cargo/bin/cargo && touch ~/work/bin/own")
        .failsWith("work/bin/own", "Read-only file system");
    assertThat(unconfined("cargo").ok()).isEqualTo("cargo");
  }

  @Test
  void aVirtualEnvironmentInTheProjectWorks() throws Exception {
    unconfined("python3 -m venv --without-pip .venv").ok();
    onPath(".venv/bin");
    env.put("VIRTUAL_ENV", path(".venv").toString());
    assertThat(confined("touch .venv/bin/new && python -c 'import sys; print(sys.prefix)'").ok())
        .isEqualTo(path(".venv").toString());
  }

  @Test
  void aHomeThatIsALinkWorksByBothNames() throws Exception {
    write("~/.ssh/id", "made-up");
    write("~/notes", "notes");
    env.put("HOME", own(Files.createSymbolicLink(base.resolve("link"), home)).toString());
    confined("echo kept > ~/own && echo made > ~/project/file").ok();
    assertThat(confined("cat " + home + "/own").ok()).isEqualTo("kept");
    assertThat(read("file")).isEqualTo("made\n");
    assertThat(confined("cat ~/notes ~/.ssh/id", "--read", "~").failsWith("No such file").out())
        .isEqualTo("notes");
    folder = home;
    confined("true").isRefused("is your home folder", "--project");
  }

  @Test
  void theProjectListsTheSameDuringARunAndAfterAKill() throws Exception {
    write("file", "text");
    commitAll();
    String listing = "find . | sort; git status --porcelain --ignored";
    String before = unconfined(listing).ok();
    RunningCommand run =
        startConfined("echo ready; read line", "--protect", "absent", "--hide", "also/absent")
            .awaitOutput("ready");
    assertThat(unconfined(listing).ok()).isEqualTo(before);
    run.handle().destroyForcibly();
    run.finish();
    assertThat(unconfined(listing).ok()).isEqualTo(before);
  }

  @Test
  void thePrivateHomeTakesRenamesAndLocksAndLasts() throws Exception {
    write("~/.claude.json", "the host's");
    confined(
            "cd && for n in 1 2; do echo $n > .claude.json.tmp.1 && mv .claude.json.tmp.1 .claude.json || exit; done && mkdir .claude.lock && rmdir .claude.lock")
        .ok();
    assertThat(confined("cat ~/.claude.json").ok()).isEqualTo("2");
    assertThat(read("~/.claude.json")).isEqualTo("the host's");
    folder = makeFolder(path("~/other"));
    confined("cat ~/.claude.json").failsWith("No such file");
  }

  @Test
  void aCacheIsSharedOnlyWithAProjectThatBuildsWithIt() throws Exception {
    write("~/.m2/repository/a.jar", "maven");
    write("~/.cargo/registry/a.crate", "cargo");
    String look = "cat ~/.m2/repository/a.jar ~/.cargo/registry/a.crate; true";
    write("build.gradle", "repositories { mavenCentral() }");
    write("native/Cargo.toml", "");
    assertThat(confined(look).out()).isEqualTo("cargo");
    write("build.gradle", "repositories { mavenLocal() }");
    Files.delete(path("native/Cargo.toml"));
    assertThat(confined(look).out()).isEqualTo("maven");
  }

  @Test
  void whatTheUserInstallsLaterReplacesWhatARunWrote() throws Exception {
    write("pom.xml", "");
    String enter = "cd ~/.m2/repository && ";
    unconfined(
            "mkdir -p ~/.m2/repository && "
                + enter
                + "mkdir a b && echo old | tee a/edited a/gone b/remade")
        .ok();
    confined(enter + "rm -r a/gone b && mkdir b && echo run | tee a/edited a/new a/own b/remade")
        .ok();
    // Maven gives an installed file the time of its source.
    unconfined(
            enter
                + "for f in a/gone a/new b/remade; do echo user >$f && touch -d 2001-01-01 $f; done")
        .ok();
    assertThat(confined(enter + "grep -r . | sort").ok().lines())
        .containsExactly("a/edited:run", "a/gone:user", "a/new:user", "a/own:run", "b/remade:user");
  }

  @Test
  void cachesLastAndLeaveTheHostsUnchanged() throws Exception {
    write("service/pom.xml", "");
    write("~/.m2/repository/a/a.jar", "host ");
    write("~/.cache/other/token", "made-up");
    confined(
            "cd && mkdir -p .cache/tool && printf cached > .cache/tool/x && printf 'more ' >> .m2/repository/a/a.jar && printf 'new ' > .m2/repository/b.jar && touch .m2/notes")
        .ok();
    assertThat(confined("cd && cat .m2/repository/a/a.jar .m2/repository/b.jar .cache/tool/x").ok())
        .isEqualTo("host more new cached");
    confined("cat ~/.cache/other/token").failsWith("No such file");
    assertThat(
            unconfined("cd && find .m2 .cache -type f | sort && cat .m2/repository/a/a.jar").ok())
        .isEqualTo(".cache/other/token\n.m2/repository/a/a.jar\nhost");
  }

  @Test
  void aPrivateHomeThatARunClosedOpensAgain() throws Exception {
    confined("chmod 000 ~").ok();
    confined("touch ~/project/file ~/file").ok();
  }

  @Test
  void runsInOneProjectWorkSideBySide() throws Exception {
    write("pom.xml", "");
    write("~/.m2/repository/a.jar", "host");
    write(".env", "made-up");
    commitAll();
    write("app/.env", "made-up");
    List<RunningCommand> runs = new ArrayList<>();
    for (int n = 0; n < 3; n++) {
      runs.add(
          startConfined(
              "echo N > ~/.m2/repository/own && touch ~/N N && echo ready && read line && cat app/.env ~/.m2/repository/own && ls ~/0 ~/1 ~/2 0 1 2 > /dev/null"
                  .replace("N", "" + n)));
    }
    for (RunningCommand run : runs) {
      run.awaitOutput("ready");
    }
    for (int n = 0; n < 3; n++) {
      assertThat(runs.get(n).type("\n").finish().ok()).isEqualTo("ready\n" + n);
    }
  }

  @Test
  void aLargeProjectWithManyPatternsStarts() throws Exception {
    unconfined(
            "for d in $(seq 200); do mkdir d$d && (cd d$d && touch $(seq 100)); done; echo made-up > d137/a.k14")
        .ok();
    String[] patterns =
        IntStream.range(0, 15).mapToObj(n -> "--hide=**/*.k" + n).toArray(String[]::new);
    assertThat(
            confined("find . -type f | wc -l; cat d137/a.k14", patterns)
                .failsWith("Permission denied")
                .out())
        .isEqualTo("20001\n");
  }

  @Test
  void aProjectThatADefaultProtectsSaysHowToWriteIt() throws Exception {
    folder = makeFolder(path("~/.config/nvim"));
    confined("touch init.lua").failsWith("Read-only file system", "pass --write " + folder);
    confined("touch init.lua", "--write", ".").ok();
  }

  /** The mount helper is sent a few hundred mounts at a time. */
  @Test
  void everyOneOfManyMatchesIsHidden() throws Exception {
    unconfined("for n in $(seq 700); do echo made-up >$n.pem; done").ok();
    String count = "cat *.pem 2>/dev/null | wc -l";
    assertThat(confined(count).ok()).isEqualTo("700");
    assertThat(confined(count, "--hide", "*.pem").ok()).isEqualTo("0");
  }

  /**
   * It ends a word of a request, and the mount helper must not take what follows for another mount.
   */
  @Test
  void aNulInWhatIsCopiedInStopsTheRun() throws Exception {
    write("~/.gitconfig", "[user]\nname = someone\n");
    assertThat(confined("git config user.name").ok()).isEqualTo("someone");
    write("~/.gitconfig", "[user]\nname = some\0one\n");
    berm("run", "--", "true").isRefused("NUL");
  }
}
