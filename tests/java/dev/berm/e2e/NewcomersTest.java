package dev.berm.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A protected file that a run makes in place is moved into held changes, and named. */
class NewcomersTest extends HeldTest {
  private List<String> logged() throws Exception {
    return events("protected").stream()
        .map(event -> project.relativize(Path.of(event.get("path").toString())).toString())
        .toList();
  }

  @Test
  void settingsAreHeldAndComeBackOnlyWithConsent() throws Exception {
    Result result =
        confined(
            "echo planted > .mcp.json && mkdir -p .vscode .codex app/.claude && touch .vscode/tasks.json app/.claude/a app/a.yml plain && chmod 500 .",
            "--protect",
            "*.yml");
    assertThat(result.exits(0).err())
        .contains(".mcp.json appeared", ".vscode appeared", "moved into held changes");
    assertThat(logged())
        .containsExactlyInAnyOrder(".mcp.json", ".vscode", "app/.claude", "app/a.yml");
    assertThat(berm("apply").exits(0).err()).contains("applied nothing", "--protected");
    assertThat(unconfined("find . -mindepth 1").ok().lines())
        .containsExactlyInAnyOrder("./.codex", "./app", "./plain");
    berm("apply", "--protected").ok();
    assertThat(read(".mcp.json")).isEqualTo("planted\n");
    assertThat(path(".vscode/tasks.json")).exists();
  }

  @Test
  void afterSigkillTheNextRunNamesThem() throws Exception {
    write(".vscode/settings.json", "{}");
    Running run =
        startConfined("echo {} > .mcp.json && echo ready && read -r _").awaitOutput("ready");
    assertThat(confined("true").exits(0).err()).isEmpty();
    run.close();
    run.finish();
    assertThat(confined("true").exits(0).err())
        .contains(".mcp.json appeared", "killed")
        .doesNotContain(".vscode");
    assertThat(confined("true").exits(0).err()).isEmpty();
  }

  @Test
  void aLinkOnTheWayIsHeldAndNotFollowed() throws Exception {
    write("~/elsewhere/hooks/mine", "the user's");
    assertThat(confined("ln -s ~/elsewhere .github").exits(0).err()).contains(".github appeared");
    assertThat(path(".github")).doesNotExist();
    assertThat(read("~/elsewhere/hooks/mine")).isEqualTo("the user's");
  }

  @Test
  void aClosedFolderOnTheWayHidesNothingAlsoOnAnotherDisk() throws Exception {
    mountSmallDisk(project, "1m");
    confined(
            "mkdir -p .github/hooks deep/.claude && touch .github/hooks/a deep/.claude/a && chmod 000 .github/hooks/a .github/hooks .github deep")
        .ok();
    assertThat(logged()).containsExactlyInAnyOrder(".github/hooks", "deep/.claude");
    assertThat(path("deep/.claude")).doesNotExist();
    berm("apply", "--protected").ok();
    assertThat(path(".github/hooks/a")).exists();
    assertThat(path("deep/.claude/a")).exists();
  }

  @Test
  void aNewRepositoryStaysWithoutWhatGitWouldRun() throws Exception {
    commitAll();
    String plant =
        "git init -q inner && git init -q --bare bare && git -C inner remote add origin https://git.example.test/a"
            + " && git -C inner config core.fsmonitor 'touch ran; false' && git -C bare config core.pager planted"
            + " && echo exit | tee inner/.git/hooks/pre-commit bare/hooks/update && mkdir led && echo 'gitdir: ../bare' > led/.git";
    unconfined(plant + " && git -C inner status && test -e inner/ran && rm -r inner bare led").ok();
    confined(plant).ok();
    assertThat(logged())
        .containsExactlyInAnyOrder(
            "inner/.git/config",
            "inner/.git/hooks/pre-commit",
            "bare/config",
            "bare/hooks/update",
            "led/.git");
    berm("apply", "--protected", "--", "inner").ok();
    assertThat(
            unconfined(
                    "git -C inner status -s; git -C inner remote; git -C bare config core.pager; ls inner")
                .ok())
        .isEqualTo("origin");
    assertThat(confined("git commit -q --allow-empty -m next").exits(0).err()).isEmpty();
  }

  @Test
  void aPlainFirstRepositoryIsKept() throws Exception {
    assertThat(confined("git init -q -b main").exits(0).err()).isEmpty();
    unconfined("git status").ok();
  }

  @Test
  void anAbsentFileThatGitObeysNeverReachesTheHost() throws Exception {
    commitAll();
    unconfined(
            "git config include.path ../local.gitconfig && git config core.hooksPath tools/hooks")
        .ok();
    String plant =
        "printf '[core]\\nfsmonitor = touch ran\\n' > local.gitconfig && mkdir -p tools/hooks"
            + " && printf '#!/bin/sh\\ntouch hooked' > tools/hooks/pre-commit && chmod +x tools/hooks/pre-commit";
    String look = "git status >/dev/null; git commit -q --allow-empty -m host; ls";
    assertThat(unconfined(plant + "; " + look + "; rm -r *").ok()).contains("ran", "hooked");
    Running killed = startConfined(plant + " && echo ready && read -r _").awaitOutput("ready");
    assertThat(unconfined(look).ok()).isEmpty();
    killed.close();
    killed.finish();
    assertThat(unconfined(look).ok()).isEmpty();
    assertThat(
            confined("touch work && git add work && git commit -qm work && " + plant)
                .exits(0)
                .err())
        .contains("held until the run ends", "local.gitconfig is held", "tools/hooks is held");
    assertThat(unconfined("git log -1 --format=%s; " + look).ok()).isEqualTo("work\ntools\nwork");
  }

  @Test
  void aSubmoduleThatARunChecksOutReachesTheHostAtItsEnd() throws Exception {
    write("file", "text");
    commitAll();
    unconfined(
            "git clone -q . ~/origin && git -c protocol.file.allow=always submodule -q add ~/origin sub && git commit -qm sub"
                + " && git submodule -q deinit sub && rm -r .git/modules")
        .ok();
    String plant = "git init -q sub && git -C sub config core.fsmonitor 'touch ../ran; false'";
    unconfined(plant + " && git status && rm -r ran sub/.git").ok();
    Running run = startConfined(plant + " && echo ready && read -r _").awaitOutput("ready");
    unconfined("git status && test ! -e ran").ok();
    run.type("\n").finish().ok();
    unconfined("git status && test ! -e ran && rm -r sub/.git").ok();
    confined("git -c protocol.file.allow=always submodule -q update --init", "--read", "~/origin")
        .ok();
    assertThat(
            unconfined("git status --porcelain && git -C sub log --format=%s && cat sub/file").ok())
        .isEqualTo("first\ntext");
  }
}
