package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TeamProjectFixture;
import dev.berm.harness.User;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Protected files under a layer: in a review, and in a run for which no gate can be had. */
@OneUser(User.ROOT)
class ProtectedUnderLayerTest extends TeamProjectFixture {
  private static final String PLANT =
      "echo planted | tee .mcp.json " + SETTINGS + " code; rm .vscode/tasks.json";
  private static final String ALL_PLANTED =
      "M .claude/settings.json\n D .vscode/tasks.json\n M code\n?? .mcp.json";

  @BeforeEach
  void prepare() throws Exception {
    share();
  }

  private String status() throws Exception {
    return unconfined("git status --porcelain").ok();
  }

  @Test
  void inAReviewAdditionsEditsAndDeletionsNeedConsent() throws Exception {
    assertThat(inside(PLANT + "; git status --porcelain", "--review").ok()).endsWith(ALL_PLANTED);
    assertThat(berm("apply").exits(0).err()).contains(SETTINGS, ".mcp.json", ".vscode/tasks.json");
    assertThat(status()).isEqualTo("M code");
    berm("apply", "--protected").ok();
    assertThat(status()).isEqualTo(ALL_PLANTED);
  }

  @Test
  void aDirectFolderIsGated() throws Exception {
    write("out/kept", "");
    assertThat(reviewed("echo planted | tee out/plain out/.envrc", "--direct", "out"))
        .contains("out/.envrc" + HELD);
    assertThat(unconfined("ls -A out").ok()).isEqualTo("kept\nplain");
  }

  @Test
  void whatAPullBringsNeedsNoConsentUntilTheSandboxEditsIt() throws Exception {
    push(
        "main",
        "echo 2 >"
            + SETTINGS
            + " && mkdir .zed && echo {} >.zed/a && echo 1 >.envrc && git rm -rq .vscode");
    assertThat(inside("git pull -q; echo planted >>.envrc", "--review").exits(0).err())
        .containsOnlyOnce("needs your consent");
    berm("apply").ok();
    assertThat(status()).isEqualTo("D .envrc");
    assertThat(path(".vscode")).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"seccomp-listener", "landlock-5"})
  void withoutAGateTheRestIsAppliedWhenTheRunEnds(String feature) throws Exception {
    push("main", "echo 1 >.envrc");
    without(feature);
    assertThat(berm("plan").ok()).contains("there is no write gate here");
    assertThat(inside("git pull -q; " + PLANT).exits(0).err()).contains(SETTINGS + " is held");
    assertThat(status()).isEqualTo("M code");
    assertThat(read(".envrc")).isEqualTo("1\n");
    berm("apply", "--protected").ok();
    assertThat(status()).isEqualTo(ALL_PLANTED);
  }

  @Test
  void withoutAGateACommitThatWouldInstallOneIsNamed() throws Exception {
    without("seccomp-listener");
    String script =
        "git switch -qc planted; echo x >.envrc; git add .envrc; git commit -qm x; git switch -q main";
    assertThat(inside(script).exits(0).err()).contains(".envrc", "would install unasked");
    assertThat(status()).isEmpty();
  }

  @Test
  void inAReviewANewWorkTreeVouchesForNoFileOfAnotherName() throws Exception {
    write("tasks.json", "planted\n");
    reviewed("mkdir .zed && git init -q .zed && cp tasks.json .zed/");
    berm("apply").ok();
    assertThat(path(".zed/tasks.json")).doesNotExist();
  }

  @Test
  void withoutAGateTheUsersCommitMeanwhileIsAConflictThatLosesNothing() throws Exception {
    without("seccomp-listener");
    RunningCommand run =
        startConfined("echo two >code; git commit -qam inside; echo ready; read -r _")
            .awaitOutput("ready");
    unconfined("echo mine >mine && git add mine && git commit -qm user").ok();
    assertThat(run.type("\n").finish().exits(0).err()).contains("holding changes");
    assertThat(unconfined("git fsck --no-dangling && git log --format=%s; cat code").ok())
        .isEqualTo("user\nfirst\ntwo");
    assertThat(berm("apply").exits(1).err()).contains("refs/heads/main");
    unconfined("git branch saved").ok();
    berm("apply", "--force").ok();
    assertThat(unconfined("git fsck --no-dangling && git log --format=%s main saved").ok().lines())
        .containsExactlyInAnyOrder("inside", "user", "first");
  }
}
