package dev.berm.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A protected file that a run makes is renamed or reported. */
class NewcomersTest extends KernelTest {
  private List<Object> logged() throws Exception {
    return events("protected").stream().map(event -> event.get("path")).toList();
  }

  @Test
  void settingsThatWouldJustRunAreRenamed() throws Exception {
    write(".mcp.json.unreviewed", "earlier");
    Result result =
        confined(
            "echo planted > .mcp.json && mkdir .claude .codex && touch .claude/settings.json && echo x > .envrc && chmod 500 .");
    assertThat(result.exits(0).err())
        .contains(
            "it is now .mcp.json.unreviewed-2", "it is now .claude.unreviewed", ".envrc appeared");
    assertThat(unconfined("LC_ALL=C ls -A").ok().lines())
        .containsExactly(
            ".claude.unreviewed",
            ".codex",
            ".envrc",
            ".mcp.json.unreviewed",
            ".mcp.json.unreviewed-2");
    assertThat(logged()).hasSize(3);
  }

  @Test
  void aNewCommondirNeverSteersTheHostsGit() throws Exception {
    commitAll();
    String plant =
        "cp -r .git other && git config -f other/config user.name Planted && echo ../other > .git/commondir";
    assertThat(unconfined(plant + " && git config user.name && rm -r other .git/commondir").ok())
        .isEqualTo("Planted");
    assertThat(confined(plant + " && chmod 000 .git").exits(0).err())
        .contains("it is now commondir.unreviewed");
    assertThat(unconfined("git config user.name").ok()).isEqualTo("Test User");
  }

  @Test
  void aLinkOnTheWayIsRenamedAndNotFollowed() throws Exception {
    write("~/elsewhere/hooks/mine", "the user's");
    assertThat(confined("ln -s ~/elsewhere .github").exits(0).err())
        .contains("it is now .github.unreviewed");
    assertThat(path(".github")).doesNotExist();
    assertThat(read("~/elsewhere/hooks/mine")).isEqualTo("the user's");
  }

  @Test
  void aClosedFolderOnTheWayHidesNothing() throws Exception {
    confined(
            "mkdir -p .github/hooks deep/.claude && touch .github/hooks/a deep/.claude/a && chmod 000 .github/hooks .github deep")
        .ok();
    assertThat(path(".github/hooks.unreviewed/a")).exists();
    assertThat(logged())
        .hasSize(2)
        .anyMatch(path -> path.toString().startsWith(path("deep").toString()));
  }

  @Test
  void deeperOnesAndNewRepositoriesAreReportedOnce() throws Exception {
    commitAll();
    String script =
        "mkdir -p app/.claude ci && touch app/.claude/settings.json ci/a.yml && git init -q inner && git init -q --bare .git/modules/sub";
    assertThat(confined(script, "--protect", "*.yml").exits(0).err())
        .contains("app/.claude appeared");
    assertThat(logged())
        .containsExactlyInAnyOrderElementsOf(
            Stream.of("app/.claude", "ci/a.yml", "inner/.git", ".git/modules/sub")
                .map(name -> path(name).toString())
                .toList());
    assertThat(confined("git commit -q --allow-empty -m next", "--protect", "*.yml").exits(0).err())
        .isEmpty();
  }

  @Test
  void aFirstRepositoryIsReportedAndKept() throws Exception {
    assertThat(confined("git init -q").exits(0).err()).contains(".git appeared");
    unconfined("git status").ok();
  }
}
