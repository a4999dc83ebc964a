package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** No credential among git's files can be read, and git works without them. */
@OneUser(User.UNPRIVILEGED)
class GitCredentialsTest extends KernelFixture {
  private static final String ADDRESS = "https://me:made-up-1@git.example.test/app";
  private static final String SEARCH =
      "grep -rhoa 'made-up-[0-9]' ~ /etc/git* 2>/dev/null | sort -u; ";

  @BeforeEach
  void storeCredentials() throws Exception {
    commitAll();
    write(".git/git-crypt/keys/default", "made-up-5");
    unconfined(
            """
            git clone -q . ~/lib && git -c protocol.file.allow=always submodule -q add ~/lib lib && git commit -qm lib &&
            git remote add origin %s && git config http.extraHeader 'X-Login: made-up-2' &&
            git -C lib remote set-url origin https://me:made-up-3@git.example.test/lib &&
            git config --global url.https://me:made-up-4@git.example.test/.insteadOf work: &&
            GIT_REFLOG_ACTION='pull https://me:made-up-6@git.example.test/app' git commit -q --allow-empty -m pulled
            """
                .formatted(ADDRESS))
        .ok();
    assertThat(unconfined(SEARCH).ok()).hasLineCount(6);
  }

  @Test
  void gitWorksAndTheUsersConfigKeepsItsCredentials() throws Exception {
    String before = read(".git/config");
    CommandResult result =
        confined(
            SEARCH
                + """
                git init -q && $(git config core.fileMode) && git remote rename origin up && git config core.pager less && git commit -q --allow-empty -m inside &&
                git remote add own https://me:own-token@git.example.test/own && git gc -q &&
                git remote get-url up && git remote get-url own && git config core.pager && git ls-remote --get-url work:app &&
                ! rm .git/config && ! mv .git other && ! ln .git/config other && ! sh -c 'echo >>.git/config' &&
                """
                + SEARCH,
            "--read",
            "~");
    assertThat(result.ok().lines())
        .containsExactly(
            "https://git.example.test/app",
            "https://me:own-token@git.example.test/own",
            "less",
            "https://git.example.test/app");
    assertThat(
            unconfined(
                    "git remote get-url up; git config http.extraHeader; git reflog -1 --format=%gs; ! git config core.pager")
                .ok())
        .isEqualTo(ADDRESS + "\nX-Login: made-up-2\ncommit: inside");
    berm("undo").ok();
    assertThat(read(".git/config")).isEqualTo(before);
    confined("true", "--backend", "landlock")
        .isRefused("cannot withhold", "--read " + path(".git/config"));
    assertThat(confined("git remote get-url origin", "--read", ".git/config").ok())
        .isEqualTo(ADDRESS);
  }

  @Test
  void otherRepositoriesInAGrantAreCoveredAtAnyDepth() throws Exception {
    unconfined(
            "git clone -q --bare . ~/code/deep/bare && git -C ~/code/deep/bare remote set-url origin "
                + ADDRESS)
        .ok();
    folder = makeFolder(path("~/another"));
    for (String backend : List.of("bubblewrap", "landlock")) {
      String script =
          SEARCH.replace("~", "~/project/.git/config ~/project/.git/modules/ ~/code/")
              + "cat ~/project/.git/HEAD";
      assertThat(confined(script, "--read", "~", "--backend", backend).ok())
          .isEqualTo("ref: refs/heads/main");
    }
  }

  @Test
  void underReviewTheyAreWithheldAndSurviveTheApply() throws Exception {
    CommandResult idle = confined(SEARCH, "--review");
    assertThat(idle.ok()).isEmpty();
    assertThat(idle.err()).contains("the run changed nothing");
    assertThat(
            confined(
                    "git remote rename origin up && git commit -q --allow-empty -m inside; "
                        + SEARCH,
                    "--review")
                .ok())
        .isEmpty();
    assertThat(confined(SEARCH, "--continue").ok()).isEmpty();
    berm("apply").ok();
    assertThat(unconfined("git remote get-url up; git reflog -1 --format=%gs").ok())
        .isEqualTo(ADDRESS + "\ncommit: inside");
    assertThat(unconfined(SEARCH.replace("~", ".git ~/.gitconfig")).ok()).hasLineCount(6);
  }

  @Test
  void whatTheUserAddsDuringTheRunIsCoveredToo() throws Exception {
    String waiting =
        """
        echo started; until git config remote.late.url | grep -q withheld; do sleep 0.05; done
        until git reflog -1 main | grep -q 'withheld.*late'; do sleep 0.05; done
        """;
    RunningCommand run =
        startConfined(
            "git commit -q --allow-empty -m first; "
                + waiting
                + SEARCH
                + "git commit -q --allow-empty -m last");
    run.awaitOutput("started");
    unconfined(
            "late=https://me:made-up-7@git.example.test/late; git remote add late $late && GIT_REFLOG_ACTION=\"pull $late\" git commit -q --allow-empty -m late")
        .ok();
    assertThat(run.finish().ok()).isEqualTo("started");
  }
}
