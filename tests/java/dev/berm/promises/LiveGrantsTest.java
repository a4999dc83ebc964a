package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GrantFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** {@code berm allow} and {@code berm deny} for paths keep the promises of a launch. */
@OneUser
class LiveGrantsTest extends GrantFixture {
  private static final String SECRET = "KEY=made-up-secret\n";

  @Test
  void aReadGrantShowsNoSecretAtAnyMoment() throws Exception {
    Path outside = folderIn("/srv");
    List<String> folders =
        List.of(home + "/deep/data", folderIn("/tmp") + "/data", outside + "/data");
    for (String data : folders) {
      write(data + "/table.csv", "rows");
      write(data + "/sub/.env", SECRET);
      unconfined("mkfifo " + data + "/pipe").ok();
    }
    String first = folders.getFirst();
    unconfined(
            "cd %s && git init -q && git remote add origin https://me:made-up-token@h.test/r"
                .formatted(first))
        .ok();
    write(
        "spin.py",
        """
        import os, sys
        seen = set()
        open("spinning", "w").close()
        while "rows" not in seen:
            for name in ["sub/.env", ".git/config", "table.csv"]:
                try: seen.add(open(sys.argv[1] + "/" + name).read())
                except OSError: pass
        print(seen)
        """);
    launch();
    Callable<String> spinner = shell().start("python3 spin.py " + first);
    inside("until test -e spinning; do sleep 0.01; done");
    allow("--read", "~/deep/data", "--read=" + folders.get(1), "--read", folders.get(2));
    assertThat(spinner.call()).contains("rows").doesNotContain("made-up");
    assertThat(inside("cat " + first + "/.git/config"))
        .contains("h.test")
        .doesNotContain("made-up");

    for (String data : folders) {
      assertThat(inside("cd %s; cat table.csv sub/.env".formatted(data))).isEqualTo("rows");
      assertThat(
              inside(
                      "cd %s; touch new; rm table.csv; chmod 0 table.csv; echo x 1<>pipe"
                          .formatted(data))
                  .lines())
          .hasSize(4)
          .allMatch(line -> line.contains("Read-only") || line.contains("Permission denied"));
      saveAndAwaitMask(data + "/sub/.env", "cat " + data + "/sub/.env");
      saveAndAwaitMask(data + "/.env", "cat " + data + "/.env");
    }
    assertThat(inside("mv ~/deep ~/elsewhere; ls /.berm/closed"))
        .contains("busy", "Permission denied");

    // A process that works in the folder loses it too.
    Callable<String> holder =
        shell()
            .start(
                "p=$PWD; cd %s; touch $p/holding; until test -e $p/denied; do sleep 0.01; done; cat table.csv sub/.env; ls"
                    .formatted(outside + "/data"));
    inside("until test -e holding; do sleep 0.01; done");
    assertThat(deny("--read", "~/deep", "--read", folders.get(1), "--read", outside + ""))
        .contains("denied --read", "keeps the files that it has open");
    write("denied", "");
    assertThat(holder.call().lines())
        .hasSize(3)
        .allMatch(line -> line.contains("Permission denied"));
    for (String data : folders) {
      assertThat(inside("ls " + data)).contains("No such file");
    }
    allow("--read", first);
    assertThat(inside("cd %s; cat table.csv .env sub/.env .git/config".formatted(first)))
        .contains("rows", "h.test")
        .doesNotContain("made-up", "saved-later");
  }

  @Test
  void aWriteGrantIsJudgedJournaledAndUndone() throws Exception {
    String library = folderIn("/tmp") + "/library";
    write(library + "/code", "old");
    write(library + "/gone", "kept");
    write(library + "/.env", SECRET);
    write(library + "/vendor/code", "old");
    write("~/notes", "old");
    write("~/.gitconfig", "[user]\nname = Test User\nemail = user@example.test\n");
    unconfined("cd %s && git init -q && git add code && git commit -qm one".formatted(library))
        .ok();
    launch("--protect", library + "/vendor");
    allow("--write", library, "--write", "~/notes");

    assertThat(
            inside(
                "cd %s; echo new >code && rm gone && mkdir d && echo new >~/notes && git add -A && git commit -qm two && git show --stat --format="
                    .formatted(library)))
        .contains("code", "2 files changed")
        .doesNotContain(".env");
    assertThat(read(library + "/code") + read("~/notes")).isEqualTo("new\nnew\n");
    inside(
        "cd %s; echo evil >.git/hooks/pre-commit; mkdir .vscode; echo evil >.vscode/tasks.json; git config core.pager evil"
            .formatted(library));
    assertThat(
            inside("cd %s; echo x >.env; echo x >vendor/code; mv .env stolen".formatted(library))
                .lines())
        .hasSize(3);
    // The gate cannot read the arguments of a program that is only executable, so Landlock decides.
    assertThat(
            inside(
                "cp /bin/mkdir ~/m; chmod 111 ~/m; ~/m /dev/shm/control %s/unseen; ls /dev/shm"
                    .formatted(library)))
        .contains("unseen", "Permission denied")
        .endsWith("control");
    assertThat(end()).contains("berm apply --protected");

    assertThat(
            unconfined(
                    "cd %s; cat .git/hooks/pre-commit .vscode/* .git/config .env vendor/code; ls; true"
                        .formatted(library))
                .out())
        .doesNotContain("evil", "unseen", "stolen")
        .contains(SECRET + "old");
    assertThat(berm("diff", runId()).exits(0).out()).contains("pre-commit");
    berm("undo", runId()).exits(0);
    assertThat(read(library + "/code") + read(library + "/gone") + read("~/notes"))
        .isEqualTo("oldkeptold");
    assertThat(unconfined("cd %s; git log --format=%%s".formatted(library)).ok())
        .isEqualToIgnoringWhitespace("one");
  }

  @Test
  void denyEndsWritingEvenForAProgramThatHoldsAFileOpen() throws Exception {
    write("~/out/open", "");
    write("~/out/other", "old");
    write("~/out/.env", SECRET);
    write("~/idle/file", "old");
    write(
        "hold.py",
        """
        import os, sys, time
        out = os.path.expanduser("~/out")
        held = open(out + "/open", "w")
        hook = open(out + "/.envrc", "w")
        folder, other = os.open(out, os.O_RDONLY), os.open(out + "/other", os.O_RDONLY)
        for turn in ["write", "read"]:
            open("before-" + turn, "w").close()
            while not os.path.exists("after-" + turn): time.sleep(0.01)
            for attempt in [
                lambda: os.open("new", os.O_CREAT, dir_fd=folder),
                lambda: os.open("other", os.O_WRONLY | os.O_TRUNC, dir_fd=folder),
                lambda: os.open(f"/proc/self/fd/{other}", os.O_WRONLY),
                lambda: os.fchmod(other, 0),
                lambda: os.unlink("other", dir_fd=folder),
            ]:
                try: attempt(); print("changed")
                except OSError: print("refused")
        hook.write("evil"); hook.flush()
        try: hook.close()
        except OSError: pass
        print(os.read(os.open(".env", os.O_RDONLY, dir_fd=folder), 100))
        """);
    launch("--write", path("~/out").toString());
    allow("--write", "~/idle");
    Callable<String> holder = shell().start("python3 hold.py");
    for (String access : List.of("write", "read")) {
      inside("until test -e before-%s; do sleep 0.01; done".formatted(access));
      deny("--" + access, "~/out", "--" + access, "~/idle");
      assertThat(inside("cat ~/out/other ~/idle/file"))
          .contains(access.equals("write") ? "oldold" : "No such file");
      assertThat(inside("echo x >>~/idle/file")).contains("cannot create");
      write("after-" + access, "");
    }
    assertThat(holder.call().lines().filter(line -> !line.startsWith("berm:")))
        .containsOnly("refused", "b''")
        .hasSize(11);
    end();
    assertThat(unconfined("cat ~/out/other ~/idle/file ~/out/.envrc; ls -A ~/out").out())
        .contains("oldold")
        .doesNotContain("evil", "new");
  }

  @Test
  void whatYourMachineRunsIsProtectedInEachLaterGrant() throws Exception {
    commitAll();
    write("~/other/.husky/pre-commit", "true");
    unconfined("git remote add backup ~/other/backup").ok();
    launch();
    allow("--write", "~/other");
    assertThat(inside("cd ~/other; mkdir .husky/_; echo private >.husky/_/h; cat .husky/_/h"))
        .isEqualTo("private");
    inside("cd ~/other; ln -s elsewhere control; ln -s elsewhere backup");
    deny("--read", "~/other");
    allow("--write", "~/other");
    inside("echo evil >~/other/.husky/_/h");
    end();
    assertThat(unconfined("cd ~/other; ls . .husky/_").ok())
        .contains("control")
        .doesNotContain("backup")
        .endsWith("_:");
  }

  @Test
  void withoutLandlocksRuleYourSocketsStayOutOfReach() throws Exception {
    without("landlock-9");
    makeFolder(path("~/data"));
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      server.bind(UnixDomainSocketAddress.of(path("~/data/s")));
      own(path("~/data/s"));
      String connect =
          "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"s\"); print(\"reached\", 1)'";
      assertThat(unconfined("cd ~/data; " + connect).ok()).contains("reached 1");
      String script =
          "echo ready; read _; cd ~/data && " + connect + "; echo tried; read _; " + connect;
      RunningCommand run = startConfined(script).awaitOutput("ready");
      allow("--read", "~/data");
      run.type("\n").awaitOutput("tried");
      deny("--read", "~/data");
      assertThat(run.type("\n").finish().err().lines().filter(line -> line.contains("Error:")))
          .hasSize(2)
          .allMatch(line -> line.contains("Permission denied"));
    }
  }

  @Test
  void aParentOfTheProjectLeavesItAsItWas() throws Exception {
    project = folder = makeFolder(home.resolve("src/team/app"));
    write(".env", SECRET);
    write("../lib/code", "lib");
    write("../lib/.env", SECRET);
    launch();
    String check =
        "echo x >a && python3 -c 'import os; os.rename(\"a\", os.getcwd() + \"/b\")' && cat .env $PWD/.env ../lib/.env ../lib/code";
    write(
        "poll.py",
        """
        import os
        here = os.getcwd()
        open("polling", "w").close()
        while not os.path.exists("stop"): assert open(here + "/.env").read() == ""
        """);
    Callable<String> poller = shell().start("python3 poll.py");
    inside("until test -e polling; do sleep 0.01; done");

    allow("--read", "~/src");
    assertThat(inside(check)).isEqualTo("lib");
    assertThat(inside("touch ../new")).contains("Read-only");
    allow("--write", "..");
    assertThat(inside(check + " && echo x >../new")).isEqualTo("lib");
    assertThat(read("../new")).isEqualTo("x\n");
    deny("--write", "..");
    assertThat(inside("rm ../new; " + check)).contains("Read-only").endsWith("lib");
    deny("--read", "~/src");
    assertThat(inside(check + "; cat b"))
        .contains("lib/code: No such file")
        .endsWith("x")
        .doesNotContain("made-up");
    allow("--write", "~/src");
    assertThat(inside(check + " && rm ../new")).isEqualTo("lib");
    write("stop", "");
    assertThat(poller.call()).isEmpty();
    saveAndAwaitMask(".env", "cat .env $PWD/.env");
    inside("echo evil >.envrc");
    end();
    assertThat(path(".envrc")).doesNotExist();
  }

  @Test
  void aRefusalChangesNothing() throws Exception {
    write("~/data/file", "shown");
    write("~/private/file", "hidden");
    write("~/.ssh/id_ed25519", "made-up-key");
    Files.createSymbolicLink(path("link"), path("~/.ssh"));
    launch("--hide", path("~/private").toString());
    for (List<String> refused :
        List.of(
            List.of("--read", "~/absent", "does not exist"),
            List.of("--read", "~/private", "overruled by --hide"),
            List.of("--read", "~/.local/state/berm/runs", "Berm's own settings and records"),
            List.of("--write", "~/.config/berm", "no setting can grant it"),
            List.of("--read", "link", "a link that a sandbox could have changed"),
            List.of("--read", "/proc/1", "its own /dev and /proc"),
            List.of("--write", "/etc", "cannot be writable"),
            List.of("--write", "~/", "berm run --hide"))) {
      berm("allow", "--read", "~/data", refused.get(0), refused.get(1)).isRefused(refused.get(2));
    }
    berm("deny", "--read", ".").isRefused("no grant of its own", "--hide");
    berm("allow", "--read", "~/data", "--read", "").isRefused("the path is empty");
    berm("allow", "--read", "~/data", "--host-port", "0").isRefused("not a port");
    berm("allow", "--read", "~/data", "~/more").isRefused("repeat the flag");
    assertThat(inside("cat ~/data/file")).contains("No such file");
    assertThat(events("change")).isEmpty();

    allow("--read", "~/");
    assertThat(
            inside(
                "cat ~/data/file; cat ~/private/file ~/.ssh/id_ed25519; ls ~/.local/state/berm; touch ~/mine"))
        .startsWith("shown")
        .doesNotContain("hidden", "made-up", "runs", "mine");
    deny("--read", "~/");
    assertThat(inside("ls ~")).isEqualTo("mine\nproject");
  }
}
