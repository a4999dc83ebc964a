package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.Test;

/** Which files Berm takes for ones that run outside, as {@code berm why} tells it. */
@OneUser
class ProtectedNamesTest extends KernelFixture {
  private void assertProtected(String rule, String... paths) throws Exception {
    for (String path : paths) {
      assertThat(berm("why", "write", path).out()).as(path).contains(rule);
    }
  }

  private void assertOrdinary(String... paths) throws Exception {
    for (String path : paths) {
      assertThat(berm("why", "write", path).ok()).as(path).contains("the project is writable");
    }
  }

  @Test
  void whatToolsRunUnaskedIsProtectedAndBuildInputsAreNot() throws Exception {
    assertProtected(
        "settings that",
        ".pre-commit-config.yaml",
        "lefthook.yml",
        ".config/lefthook-local.toml",
        ".devcontainer/devcontainer.json",
        ".zed/tasks.json",
        "deep/er/team.code-workspace",
        ".github/extensions/a/extension.mjs",
        ".github/agents/a.md",
        ".agents/skills/a/run.sh",
        "tui.json",
        ".config/mise/config.local.toml",
        ".claude/worktrees/feat/.claude/settings.json");
    assertOrdinary(
        "package.json",
        "Makefile",
        ".github/workflows/ci.yml",
        ".kiro/specs/a/tasks.md",
        "src/mise/lefthook.go",
        ".claude/worktrees/feat/src/a.js");
  }

  @Test
  void aScriptIsProtectedOnceGitRunsIt() throws Exception {
    write("tools/clean.py", "");
    commitAll();
    assertOrdinary("tools/clean.py");
    unconfined("git config filter.a.clean 'python3 tools/clean.py'").ok();
    unconfined("mkdir .githooks && git config core.hooksPath ':(optional).githooks'").ok();
    assertProtected("git's hooks and config", "tools/clean.py", ".githooks/pre-commit");
    assertOrdinary("tools/other.py");
  }

  @Test
  void aFileIsProtectedOnceTheHomesSettingsLinkToIt() throws Exception {
    write("claude.json", "{}");
    write("codex.toml", "");
    assertOrdinary("claude.json");
    unconfined("mkdir ~/.claude ~/moved && ln -s $PWD/claude.json ~/.claude/settings.json").ok();
    unconfined("ln -s $PWD/codex.toml ~/moved/config.toml").ok();
    env.put("CODEX_HOME", home + "/moved");
    assertProtected("your settings link to", "claude.json", "codex.toml");
    berm("why", "--write", "claude.json", "write", "claude.json").ok();
  }

  @Test
  void applyingAReviewNeedsNoConsentForAnAgentsWorkTree() throws Exception {
    write(".claude/settings.json", "{}");
    write(".claude/worktrees/feat/a.js", "old");
    confined("cd .claude/worktrees/feat && echo new > a.js && echo {} > .mcp.json", "--review")
        .ok();
    berm("apply");
    assertThat(read(".claude/worktrees/feat/a.js")).isEqualTo("new\n");
    assertThat(path(".claude/worktrees/feat/.mcp.json")).doesNotExist();
    berm("apply", "--protected").ok();
    assertThat(path(".claude/worktrees/feat/.mcp.json")).exists();
  }
}
