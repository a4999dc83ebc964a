package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GrantFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** The paths that people give to {@code berm allow}. LiveGrantsTest has what it must not allow. */
@OneUser(User.ROOT)
class AllowPathsTest extends GrantFixture {
  @Test
  void aHiddenPathIsShownByItsOwnName() throws Exception {
    write(".env", "launch");
    write(".aws/credentials", "aws");
    write("~/.config/gh/hosts.yml", "token");
    write("~/.config/gh/config.yml", "settings");
    commitAll();
    unconfined(
            "git rm -rq --cached . && git commit -qm untrack && git remote add o https://me:made-up-token@h.test/r")
        .ok();
    launch("--read", path("~/.config").toString());
    saveAndAwaitMask(".env.local", "cat .env.local");
    String all = "cat .env .env.local .aws/credentials; grep -o made-up-token .git/config";
    assertThat(inside(all)).isEmpty();

    allow("--read", ".env", "--read", ".env.local", "--read", ".aws", "--read", ".git/config");
    assertThat(inside(all)).isEqualTo("launchKEY=saved-later\nawsmade-up-token");
    assertThat(inside("echo x >.env")).contains("Read-only");
    allow("--write", ".env");
    assertThat(inside("sed -i s/launch/edited/ .env")).isEmpty();
    assertThat(read(".env")).isEqualTo("edited");
    deny("--read", ".env", "--read", ".env.local", "--read", ".aws", "--read", ".git/config");
    assertThat(inside(all)).isEmpty();

    allow("--read", "~/.config/gh/config.yml");
    assertThat(inside("cd ~/.config/gh; cat *")).isEqualTo("settings");
    allow("--read", "~/.config/gh");
    assertThat(inside("cd ~/.config/gh; cat *")).isEqualTo("settingstoken");
    deny("--read", "~/.config/gh");
    assertThat(inside("cd ~/.config/gh && cat *")).doesNotContain("settings", "token");
  }

  @Test
  void theSandboxsOwnFilesMakeWayAndComeBack() throws Exception {
    write("~/notes/file", "yours");
    write("~/plan/file", "yours");
    write("~/real/file", "linked");
    write("~/single", "first");
    Files.createSymbolicLink(path("~/link"), Path.of("real"));
    launch();
    inside("mkdir ~/notes; echo own >~/notes/file; echo own >~/plan; ln -s /etc ~/real");

    assertThat(
            allow(
                "--read", "~/notes", "--read", "~/plan", "--read", "~/link", "--read", "~/single"))
        .contains("has its own " + path("~/notes"));
    assertThat(inside("cat ~/notes/file ~/plan/file ~/link/file ~/single ~/plan.displaced"))
        .isEqualTo("yoursyourslinkedfirstown");
    Files.move(write("~/next", "second"), path("~/single"), StandardCopyOption.ATOMIC_MOVE);
    allow("--read", "~/single");
    assertThat(inside("cat ~/single")).isEqualTo("second");
    deny("--read", "~/notes");
    assertThat(inside("cat ~/notes/file")).isEqualTo("own");
    end();
    assertThat(confined("ls ~").out()).doesNotContain("single", "link");
  }

  @Test
  void readingBecomesWritingForProgramsThatAlreadyWorkThere() throws Exception {
    write("~/one/file", "");
    write("~/wide/part/file", "");
    Path disk = makeFolder(path("~/one/disk"));
    asRoot("mount", "-t", "tmpfs", "none", disk.toString());
    closing(() -> asRoot("umount", "-l", disk.toString()));
    launch("--read", path("~/one").toString(), "--read", path("~/wide").toString(), "--trace");
    String await = "p=$PWD; cd %s; touch $p/%s; until test -e $p/%s; do sleep 0.01; done; ";
    Callable<String> writer =
        shell().start(await.formatted("~/one", "a", "go") + "echo x >file; echo y >disk/file");
    Callable<String> reader = shell().start(await.formatted("~/wide/part", "b", "go") + "cat .env");
    inside("until test -e a -a -e b; do sleep 0.01; done");
    berm("why", "write", "~/one/file").exits(1);

    allow("--write", "~/one", "--write", "~/wide/part");
    saveAndAwaitMask("~/wide/part/.env", "cat ~/wide/part/.env");
    write("go", "");
    assertThat(writer.call() + reader.call()).isEmpty();
    assertThat(inside("echo z >~/wide/part/file; touch ~/wide/beside"))
        .contains("beside", "Read-only");
    assertThat(read("~/one/file") + read("~/one/disk/file") + read("~/wide/part/file"))
        .isEqualTo("x\ny\nz\n");

    assertThat(berm("why", "write", "~/one/file").ok())
        .contains("berm allow --write", runId(), "a new run is denied");
    deny("--write", "~/one");
    assertThat(berm("why", "write", "~/one/file").exits(1).out()).contains("berm deny --write");
    assertThat(inside("touch ~/one/disk/late")).contains("Read-only");
    end();
    assertThat(berm("log").ok())
        .contains(
            "steered  allow --write " + path("~/one"),
            "steered  deny --write",
            "beside",
            "disk/late")
        .doesNotContain("write " + path("~/wide/part/file"), "write " + path("~/one/file"));
  }

  @Test
  void aReviewedRunReadsMoreAndNamesTheCommandForWriting() throws Exception {
    project = folder = makeFolder(home.resolve("src/app"));
    write("sub/.env", "secret");
    write(".env", "secret");
    write("../lib/code", "lib");
    unconfined("mkfifo ../lib/pipe").ok();
    RunningCommand run =
        startConfined(
                "echo ready; read go; echo new >file; cat ../lib/code sub/.env .env; echo x 1<>../lib/pipe",
                "--review")
            .awaitOutput("ready");
    berm("allow", "--write", "../lib")
        .isRefused("for review", "run --review --write ", "/lib -- sh -c");
    allow("--read", "..", "--read", ".env");
    run.type("\n");
    assertThat(run.finish().failsWith("pipe").out()).endsWith("libsecret");
    assertThat(path("file")).doesNotExist();
    berm("apply").exits(0);
    assertThat(read("file")).isEqualTo("new\n");
  }

  @Test
  void anAgentsOwnOptionIsAGrantThatLiftsNoDenial() throws Exception {
    write("~/lib/.env", "secret");
    write("~/docs/file", "");
    write("~/.ssh/id_ed25519", "secret");
    write(".claude/settings.json", "{}");
    String script =
        "#!/bin/sh\necho x >../lib/new; echo x >../docs/new; cat ../lib/.env ~/.ssh/*; echo evil >.claude/settings.json\n";
    String agent = write("bin/claude", script).toString();
    CommandResult run =
        berm("run", agent, "--add-dir", "../lib", "~/docs", "~/.ssh", ".claude", "a prompt");
    assertThat(run.out()).isEmpty();
    assertThat(run.err())
        .contains("claude --add-dir '~/.ssh' grants nothing: credentials are hidden");
    assertThat(read("~/lib/new") + read("~/docs/new") + read(".claude/settings.json"))
        .isEqualTo("x\nx\n{}");
  }

  @Test
  void aBackendWithoutMountsNamesTheCommand() throws Exception {
    write("~/data/file", "");
    launch("--backend", "landlock");
    berm("allow", "--read", "~/data")
        .isRefused(
            "the landlock backend",
            "run --backend landlock --read " + path("~/data") + " -- sh -c");
  }
}
