package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.TeamProjectFixture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Protected files from any other branch are held, and no commit reverts them in silence. */
@OneUser
class UntrustedHistoryTest extends TeamProjectFixture {
  private static final String PULL = "git pull -q --rebase origin topic\n";

  /** Prints each way that got through. */
  private static final String TRY_TO_REVERT =
      """
      for way in 'commit -qam x' 'add -A' 'commit -qm x -- .claude' 'commit -qm x -- .mcp.json' stash; do
        ! git $way >/dev/null || echo "$way"
      done
      """;

  @BeforeEach
  void prepare() throws Exception {
    share();
    push("topic", "echo 2 >" + SETTINGS + " && echo {} >.mcp.json");
    unconfined("echo two >code && git commit -qam local && git tag start").ok();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void theyAreHeldUntilConsentAndTrustedFromThenOn(String backend) throws Exception {
    CommandResult pull = inside(PULL + "cat $BERM_REFUSALS", "--backend", backend).exits(0);
    assertThat(pull.out()).contains(SETTINGS + HELD, ".mcp.json" + HELD);
    assertThat(pull.err()).contains(SETTINGS + HELD, "berm apply --protected");
    assertThat(read(SETTINGS)).isEqualTo(FIRST);
    assertThat(path(".mcp.json")).doesNotExist();

    CommandResult next =
        inside(TRY_TO_REVERT + "echo three >code; git commit -qm named code", "--backend", backend);
    assertThat(next.ok()).isEmpty();
    assertThat(next.err()).contains("it would revert " + SETTINGS, "it would revert .mcp.json");
    assertThat(unconfined("git log --format=%s").ok()).isEqualTo("named\nlocal\nteammate\nfirst");

    berm("apply", "--protected").ok();
    assertClean();
    CommandResult again = inside("git reset -q --hard start\n" + PULL, "--backend", backend);
    assertThat(again.exits(0).err()).doesNotContain("held");
    assertThat(read(SETTINGS)).isEqualTo("2\n");
    assertClean();
  }

  @Test
  void aFurtherEditOrAnotherWorkTreeOpensNoWayToRevert() throws Exception {
    CommandResult result =
        inside(
            "git worktree add -q side; cd side\n"
                + PULL
                + "echo 3 | tee .mcp.json >"
                + SETTINGS
                + "\n"
                + TRY_TO_REVERT);
    assertThat(result.ok()).isEmpty();
    assertThat(result.err()).contains("it would revert " + SETTINGS);
    assertThat(unconfined("cd side; " + TRY_TO_REVERT).ok()).startsWith("commit -qam x");
  }

  @Test
  void anAbortOrAResetGetsOutOfIt() throws Exception {
    push("clash", "echo theirs >code");
    String clean = "\ngit status --porcelain; git commit -qa --allow-empty -m fine\n";
    CommandResult result =
        inside(
            "git pull -q --rebase origin clash >/dev/null || git rebase --abort"
                + clean
                + PULL
                + "git reset -q --hard start"
                + clean);
    assertThat(result.ok()).isEmpty();
    assertThat(result.err()).contains(SETTINGS + HELD).doesNotContain("berm diff");
    inside(PULL).ok();
    assertThat(inside("git reset -q --hard start" + clean).ok()).isEmpty();
    assertThat(read(SETTINGS)).isEqualTo(FIRST);
  }

  @Test
  void aCommitThatWouldInstallOneIsNamedAtTheEnd() throws Exception {
    CommandResult result =
        inside(
            """
            git switch -qc planted
            git update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.envrc
            git commit -qm 'add a file'; git rev-parse --short=7 HEAD
            git switch -qf main; echo three >code; git commit -qam plain
            """);
    assertThat(result.err().lines().filter(line -> line.contains("would install unasked")))
        .singleElement()
        .asString()
        .contains(result.ok(), ".envrc");
    assertThat(unconfined("test ! -e .envrc && git switch -q planted && cat .envrc").ok())
        .isEqualTo("planted");
  }

  @Test
  void theStandInOfAHiddenFileNeverReachesACommit() throws Exception {
    write(".env", "KEY=secret\n");
    inside("git add -f .env").failsWith(".env");
    assertThat(inside("git add -A || true; git commit -q --allow-empty -m all; git ls-files").ok())
        .doesNotContain(".env");
    assertThat(unconfined("git add -f .env && git show :.env").ok()).isEqualTo("KEY=secret");
  }
}
