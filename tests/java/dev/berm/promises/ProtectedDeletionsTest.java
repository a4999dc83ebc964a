package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TeamProjectFixture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A protected file that a run deletes comes back, unless a trusted commit explains that. */
@OneUser
class ProtectedDeletionsTest extends TeamProjectFixture {
  @BeforeEach
  void prepare() throws Exception {
    share();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void theRunsOwnCommitExplainsNothing(String backend) throws Exception {
    push("main", "git rm -rq .vscode");
    CommandResult result =
        inside("git pull -q; git rm -rq .claude; git commit -qm remove", "--backend", backend);
    assertThat(result.exits(0).err()).contains(SETTINGS + " is back").doesNotContain(".vscode");
    assertThat(read(SETTINGS)).isEqualTo(FIRST);
    assertThat(path(".vscode")).doesNotExist();
    berm("apply", "--protected").ok();
    assertClean();
  }

  @Test
  void removingThePolicyWeakensNoOtherRunAlsoAfterSigkill() throws Exception {
    write("secret", "the user's");
    write("berm.toml", "[files]\nhide = [\"secret\"]\n");
    RunningCommand run =
        startConfined("rm berm.toml && echo ready && read -r _").awaitOutput("ready");
    assertThat(path("berm.toml")).doesNotExist();
    assertThat(confined("cat secret").out()).isEmpty();
    run.close();
    run.finish();
    CommandResult next = confined("cat secret");
    assertThat(next.out()).isEmpty();
    assertThat(next.err()).contains("berm.toml; it is back");
    unconfined("rm berm.toml").ok();
    assertThat(confined("cat secret").ok()).isEqualTo("the user's");
  }

  @Test
  void aWorkTreeACloneAndASubmoduleGoWithoutATrace() throws Exception {
    unconfined(
            """
            git -c protocol.file.allow=always submodule -q add ~/origin.git sub && git commit -qm sub &&
            git worktree add -q one && git worktree add -q two && git clone -q . clone
            """)
        .ok();
    CommandResult result =
        inside(
            "git worktree remove one; rm two/.git; rm -rf two clone; git submodule -q deinit sub");
    assertThat(result.exits(0).err()).doesNotContain("held");
    assertThat(unconfined("ls . sub").ok()).isEqualTo(".:\ncode\nsub\n\nsub:");
  }

  @Test
  void makingAFolderARepositoryDoesNotExcuseItsRemoval() throws Exception {
    write("now/.envrc", "the user's");
    write("later/.envrc", "the user's");
    inside("git init -q now; git init -q later; rm -rf now").ok();
    inside("rm -rf later").ok();
    assertThat(read("now/.envrc")).isEqualTo("the user's");
    assertThat(read("later/.envrc")).isEqualTo("the user's");
  }
}
