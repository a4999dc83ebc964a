package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Under review, nothing lands on the host, and every other protection holds. */
@OneUser
class ReviewTest extends ReviewFixture {
  @Test
  void theProjectAndEveryGrantAreHeldUntilApplied() throws Exception {
    write("edited", "old");
    write("gone/deep/file", "old");
    write("~/data/file", "old");
    write("~/single", "old");
    write("~/unseen", "made-up");
    String before = tree("~/project") + tree("~/data");
    String said =
        reviewed(
            "echo new | tee edited added ~/data/file ~/single && rm -r gone && ! test -e ~/unseen && test $(cat edited) = new",
            "--write",
            "~/data",
            "--write",
            "~/single");
    assertThat(said).contains("holding changes to 7 paths");
    assertThat(tree("~/project") + tree("~/data")).isEqualTo(before);
    assertThat(read("~/single")).isEqualTo("old");
    berm("apply").ok();
    assertThat(unconfined("cat edited added ~/data/file ~/single; ls").ok())
        .isEqualTo("new\nnew\nnew\nnew\nadded\nedited");
    assertThat(berm("apply").exits(0).err()).contains("applied nothing");
    berm("undo").ok();
    assertThat(tree("~/project") + tree("~/data")).isEqualTo(before);
    assertThat(read("~/single")).isEqualTo("old");
    berm("undo").isRefused("nothing to undo");
  }

  @Test
  void theOtherProtectionsHold() throws Exception {
    commitAll();
    write("app/.env", "made-up");
    write("secret", "made-up");
    write(".vscode/tasks.json", "{}");
    String script =
        "cat app/.env secret; echo x > .vscode/tasks.json; echo x > .git/hooks/pre-commit; mv app b; getent hosts allowed.test";
    CommandResult result = confined(script, "--review", "--hide", "secret");
    result.failsWith(
        "secret: Permission denied",
        "tasks.json is held",
        "pre-commit is held",
        "busy",
        "refused allowed.test",
        "changes to 2 paths");
    assertThat(result.out()).isEmpty();
    assertThat(unconfined(script).ok()).contains("made-upmade-up", "allowed.test");
  }

  @Test
  void aLaterRunContinuesAndTwoNeverShareALayer() throws Exception {
    write("folder/a", "old");
    write("folder/b", "old");
    write("later", "old");
    RunningCommand first = reviewing("echo one > file && rm -r folder && mkdir -m 500 closed");
    String name = events("start").getFirst().get("run").toString();
    confined("true", "--continue").isRefused("in use");
    berm("apply").isRefused("in use");

    first.finish().ok();
    write("later", "host");
    berm("discard", "--", "folder/a").ok();
    assertThat(
            confined(
                    "cat file later; ls folder; stat -c %a closed; echo two | tee -a file > later",
                    "--continue")
                .ok())
        .isEqualTo("one\nhosta\n500");
    assertThat(reviewed("! test -e file")).contains("changed nothing");
    assertThat(berm("apply").exits(0).err()).contains("applied nothing", "still has changes held");
    berm("apply", name).ok();
    assertThat(unconfined("cat file later; ls folder").ok()).isEqualTo("one\ntwo\ntwo\na");
  }

  @Test
  void changesSurviveSigkill() throws Exception {
    write("file", "old");
    RunningCommand run = reviewing("echo new > file");
    run.close();
    run.finish();
    assertThat(read("file")).isEqualTo("old");
    berm("apply").ok();
    assertThat(read("file")).isEqualTo("new\n");
  }

  @Test
  void directPathsAreWrittenInPlaceAndALargeCopyIsNamed() throws Exception {
    unconfined("mkdir data && truncate -s 30G data/big.db untouched.db && truncate -s 70M other.db")
        .ok();
    write("berm.toml", "[files]\ndirect = [\"data\"]\n");
    confined("true", "--review").isRefused("berm trust");
    berm("trust").ok();
    String said =
        reviewed("echo x >> data/big.db && echo x >> other.db && echo {} > data/.mcp.json");
    assertThat(said)
        .contains("other.db (70.0 MiB) was copied whole", "files.direct")
        .doesNotContain("big.db (", "untouched");
    assertThat(Files.size(path("data/big.db"))).isEqualTo((30L << 30) + 2);
    assertThat(Files.size(path("other.db"))).isEqualTo(70L << 20);
    assertThat(path("data/.mcp.json")).doesNotExist();
    berm("apply").ok();
    assertThat(unconfined("tail -c 2 other.db; du -m other.db").ok()).isEqualTo("x\n1\tother.db");
    confined("true", "--review", "--direct", "missing").isRefused("--direct", "must exist");
  }

  @Test
  void protectedFilesNeedConsent() throws Exception {
    commitAll();
    String said =
        reviewed(
            "mkdir .vscode ci && echo {} | tee .vscode/tasks.json .mcp.json ci/a.yml plain && ln -s ci .github"
                + " && git init -q inner && echo exit > inner/.git/hooks/pre-commit && echo ../inner/.git > .git/commondir",
            "--protect",
            "*.yml");
    List<String> guarded =
        List.of(
            ".vscode",
            ".mcp.json",
            "ci/a.yml",
            ".github",
            "inner/.git/hooks/pre-commit",
            ".git/commondir");
    assertThat(said).contains(guarded.stream().map(name -> name + " is held").toList());
    assertThat(berm("apply").exits(0).err()).contains(guarded).contains("--protected");
    assertThat(path("plain")).exists();
    unconfined("git -C inner status").ok();
    assertThat(guarded).allSatisfy(name -> assertThat(path(name)).doesNotExist());
    berm("apply", "--protected", "--", ".vscode", "inner").ok();
    assertThat(path(".vscode/tasks.json")).exists();
    assertThat(path("inner/.git/hooks/pre-commit")).exists();
    assertThat(path(".mcp.json")).doesNotExist();
  }

  @Test
  void commitsAndHarmlessSettingsLandWhileTheHostLooksOn() throws Exception {
    write("file", "old");
    commitAll();
    RunningCommand run =
        reviewing(
            "echo new > file && git commit -qam next && git gc -q && git remote add origin https://git.example.test/a"
                + " && git config core.fsmonitor ./planted");
    unconfined(
            "touch -d 2020-01-01 .git/index && git update-index --index-version 4 && git config user.name Host")
        .ok();
    assertThat(run.finish().exits(0).err()).contains("core.fsmonitor", "never applied");
    berm("apply", "--protected").ok();
    assertThat(
            unconfined(
                    "git log --format=%s; git status --porcelain; git remote; git config user.name; git fsck && ! git config core.fsmonitor")
                .ok())
        .isEqualTo("next\nfirst\norigin\nHost");
    berm("undo").ok();
    assertThat(
            unconfined(
                    "git log --format=%s; git status --porcelain; git remote; git fsck --no-dangling")
                .ok())
        .isEqualTo("first");
  }

  @Test
  void aPlanShowsWhatIsHeldAndLeavesNothing() throws Exception {
    assertThat(berm("plan", "--review").ok()).containsPattern("held +" + project);
    berm("apply").isRefused("no held changes");
    mountSmallDisk(path("disk"), "1m");
    confined("touch file", "--review").isRefused("copy-on-write layer", "no mount inside");
    berm("apply").isRefused("no held changes");
    assertThat(path("file")).doesNotExist();
  }

  @Test
  void aFileAddedByForceShowsInASha256Repository() throws Exception {
    unconfined("rm -rf .git && git init -q --object-format=sha256 && echo '*.log' >.gitignore")
        .ok();
    reviewed("touch forced.log other.log && git add -f forced.log");
    assertThat(berm("diff", "--stat").ok())
        .containsPattern("added +forced.log")
        .contains("Ignored by git: 1 added (other.log)");
  }

  @Test
  void pruneRemovesTheFolderOfARunThatWasKilledBeforeItsLogBegan() throws Exception {
    String runs = "~/.local/state/berm/runs/";
    unconfined("mkdir -p " + runs + "20200101-000000-000abcd " + runs + "other").ok();
    berm("prune", "--all").ok();
    assertThat(unconfined("ls " + runs).ok().strip()).isEqualTo("other");
  }

  @Test
  void pruneKeepsUnappliedWorkUnlessAsked() throws Exception {
    reviewed("head -c 3000000 /dev/urandom > applied");
    berm("apply").ok();
    reviewed(
        "echo new > waiting && mkdir -p a/b && chmod 0 a/b a && python3 -c \"import os\nfor _ in range(30): os.mkdir('d' * 200); os.chdir('d' * 200)\"");
    assertThat(berm("prune", "--older-than", "1h").exits(0).err()).contains("freed 0 bytes");
    assertThat(berm("prune", "--all").exits(0).err())
        .contains("unapplied changes of run", "freed 2.9 MiB");
    berm("undo").isRefused("nothing to undo");
    assertThat(berm("apply", "--", "waiting").exits(0).err()).contains("its path is too long");
    assertThat(path("waiting")).exists();
    berm("prune", "--unapplied", "--older-than", "0").ok();
    assertThat(unconfined("find ~/.local/state/berm -path '*/held/*' -o -path '*/runs/*'").ok())
        .isEmpty();
  }
}
