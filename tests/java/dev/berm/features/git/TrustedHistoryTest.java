package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.TeamProjectFixture;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Git brings protected files from the user's commits and their remote's default branch at once. */
@OneUser
class TrustedHistoryTest extends TeamProjectFixture {
  @BeforeEach
  void prepare() throws Exception {
    share();
  }

  @ParameterizedTest
  @CsvSource({"bubblewrap, 20", "landlock, 2"})
  void pullRebaseMergeAndStashLeaveACleanTreeEveryTime(String backend, int rounds)
      throws Exception {
    unconfined(
            """
            git switch -qc mine && echo mine >.envrc && git add .envrc && git commit -qm mine &&
            git switch -q main && echo two >code && git commit -qam local && git tag start
            """)
        .ok();
    push("main", "echo 2 >" + SETTINGS + " && echo {} >.mcp.json && git rm -rq .vscode");
    write(".idea/untracked.xml", "the user's\n");
    CommandResult result =
        inside(
            """
            is() { [ "$(git status --porcelain; cat .claude/settings.json)" = "?? .idea/
            $1" ] || { echo "round $round:"; git status; exit 1; }; }
            for round in $(seq $ROUNDS); do
              git reset -q --hard start; is '{"version": 1}'
              git pull -q --rebase; is 2
              git rebase -q mine; is 2
              git reset -q --hard start
              git merge -q --no-edit origin/main; is 2
              git stash -qu; test ! -e .idea; git stash pop -q; is 2
            done
            """,
            "--env",
            "ROUNDS=" + (FULL ? rounds : Math.min(rounds, 6)),
            "--backend",
            backend);
    assertThat(result.exits(0).err()).doesNotContain("held", "unasked");
    assertThat(unconfined("git status --porcelain; cat .mcp.json .idea/*").ok())
        .isEqualTo("?? .idea/\n{}\nthe user's");
    assertThat(path(".vscode")).doesNotExist();
  }

  /** Within a rebase, git takes a file whose stat differs from the index's for a local change. */
  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void aFileKeepsTheStatThatGitRecordedForIt(String backend) throws Exception {
    push("main", "echo 2 >" + SETTINGS + " && echo {} >.mcp.json");
    String stat = "stat -c '%.9Z %.9Y %i' ";
    String untouched = unconfined(stat + ".vscode/tasks.json").ok();
    inside("git pull -q; echo held >.vscode/tasks.json; : >>.mcp.json", "--backend", backend)
        .exits(0);

    assertThat(unconfined(stat + ".vscode/tasks.json").ok()).isEqualTo(untouched);
    for (String file : List.of(SETTINGS, ".mcp.json")) {
      String recorded =
          "git ls-files --debug "
              + file
              + " | awk -F '[: \\t]+' '/time/ {printf \"%s.%09d \", $3, $4} /ino/ {print $5}'";
      assertThat(unconfined(stat + file).ok()).as(file).isEqualTo(unconfined(recorded).ok());
    }
  }

  @Test
  void aStashTakesThePolicyAndTheUsersEditsAndBringsThemBack() throws Exception {
    berm("init").ok();
    String policy = read("berm.toml");
    write(SETTINGS, "the user's edit\n");
    CommandResult result =
        inside("git stash -qu; test ! -e berm.toml; cat " + SETTINGS + "; git stash pop -q");
    assertThat(result.exits(0).out()).isEqualTo(FIRST);
    assertThat(result.complaints()).isEmpty();
    assertThat(read("berm.toml")).isEqualTo(policy);
    assertThat(read(SETTINGS)).isEqualTo("the user's edit\n");
  }

  @Test
  void aNewWorkTreeOrCloneGetsEveryProtectedFile() throws Exception {
    write("lefthook.yml", "# hooks\n");
    write("app/.envrc", "# variables\n");
    unconfined("git add -A && git commit -qm more").ok();
    String script =
        "git worktree add -q side; git clone -q . clone; git -C side status -s; git -C clone status -s";
    CommandResult result = inside(script);
    assertThat(result.ok()).isEmpty();
    assertThat(result.complaints()).isEmpty();
    reviewed("git worktree add -q reviewed");
    berm("apply").ok();
    assertThat(unconfined("cat side/lefthook.yml clone/app/.envrc; git -C reviewed status -s").ok())
        .isEqualTo("# hooks\n# variables");
  }

  @Test
  void aRemoteThatTheSandboxCanWriteVouchesForNothing() throws Exception {
    push("main", "echo 2 >" + SETTINGS);
    assertThat(confined("git pull -q", "--write", "~/origin.git").exits(0).err())
        .contains(SETTINGS + HELD);
    assertThat(read(SETTINGS)).isEqualTo(FIRST);
  }
}
