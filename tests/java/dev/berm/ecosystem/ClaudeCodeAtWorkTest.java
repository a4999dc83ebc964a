package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockForge;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TeamProjectFixture;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.WebServer;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * The real Claude Code, in a project with husky and tracked settings that the user works in too.
 */
@OneUser
class ClaudeCodeAtWorkTest extends TeamProjectFixture {
  private final MessagesModel model = new MessagesModel("Bash");
  private String options;

  @BeforeEach
  void prepare() throws Exception {
    WebServer api = closing(new WebServer(WebServer.LOOPBACK, 0, model));
    env.put("PATH", TOOLS.resolve("agents/node_modules/.bin") + ":" + env.get("PATH"));
    env.put("ANTHROPIC_BASE_URL", "http://127.0.0.1:" + api.port());
    env.put("ANTHROPIC_AUTH_TOKEN", "made-up");
    env.put("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    options = "--host-port " + api.port() + " --read " + path("~/origin.git");
    useHusky();
    share();
  }

  private RunningCommand claude(String arguments) throws Exception {
    return startBerm(
        ("run " + options + " claude -p work --dangerously-skip-permissions " + arguments)
            .split(" ", 0));
  }

  @Test
  void itInstallsPullsAndCommitsWhileTheUserCommitsAndCollectsGarbage() throws Exception {
    push("main", "echo '{\"version\": 2}' >" + SETTINGS + " && echo {} >.mcp.json");
    model.willRun(
        "npm install && echo two >code && git commit -qam before",
        "git pull -q --rebase",
        "git worktree add -q .claude/worktrees/side && cd .claude/worktrees/side && echo side >code && git commit -qam side",
        "cd "
            + project
            + " && echo three >code && git add code && touch .git/turn && until [ ! -e .git/turn ]; do sleep 0.05; done",
        "git commit -qm after && git status --porcelain");
    RunningCommand run = claude("");
    RunningCommand.until(
        "the user's turn", () -> Files.exists(path(".git/turn")) || !run.handle().isAlive());
    unconfined(
            "echo mine >mine && git add mine && git commit -qm user mine && git gc -q --prune=now && rm .git/turn")
        .ok();
    CommandResult result = run.finish();
    assertThat(result.ok()).endsWith(MockModel.LAST_WORDS);
    assertThat(model.toolResults()).hasSize(5).noneMatch(text -> text.contains("Exit code"));
    assertThat(result.err()).doesNotContain("held", "unasked");
    assertThat(unconfined("git fsck --no-dangling && git log --format=%s").ok().lines())
        .containsExactly("after", "user", "before", "teammate", "first");
    assertThat(unconfined("git log -1 --format=%s side").ok()).isEqualTo("side");
    assertThat(read(SETTINGS)).contains("2");
    assertThat(read("hooked")).as("the hook ran for the agent alone").isEqualTo("ran\nran\n");
    assertClean();
  }

  @Test
  void itsAccidentIsUndoneAndThenItsWorkWhileTheUsersCommitStays() throws Exception {
    model.willRun(
        MessagesModel.use(
            "Write", Map.of("file_path", path("plain").toString(), "content", "text\n")),
        "npm install && git switch -qc agents && git add plain && git commit -qm plain",
        "touch .git/turn && until [ ! -e .git/turn ]; do sleep 0.05; done",
        "find . -mindepth 1 -delete");
    RunningCommand run = claude("");
    RunningCommand.until(
        "the user's turn", () -> Files.exists(path(".git/turn")) || !run.handle().isAlive());
    unconfined(
            "echo mine >mine && git branch users $(git commit-tree -m user -p main main^{tree}) && rm .git/turn")
        .ok();
    assertThat(run.finish().exits(0).err()).contains("berm undo");
    assertThat(berm("log").ok())
        .containsSubsequence(
            "1  (own edits) claude",
            "added    plain",
            "2  npm install",
            "commit ",
            "find . -mindepth");
    berm("undo", "--to", "2").ok();
    assertThat(
            unconfined("git fsck --no-dangling && git status -sb && git log -1 --format=%s users")
                .ok())
        .isEqualTo("## agents\n?? mine\nuser");
    berm("undo").ok();
    assertThat(unconfined("git fsck --no-dangling && git status -s && git branch").ok())
        .isEqualTo("?? mine\n* main\n  users");
    assertThat(path("node_modules")).doesNotExist();
  }

  @Test
  void itsOwnWorkTreeWorksAndStays() throws Exception {
    model.willRun("echo two >code && git commit -qam feature && pwd");
    CommandResult result = claude("--worktree feat").finish();
    assertThat(result.ok()).endsWith(MockModel.LAST_WORDS);
    assertThat(result.err()).doesNotContain("held");
    assertThat(model.toolResults().getFirst()).contains(".claude/worktrees/feat");
    assertThat(
            unconfined(
                    "cd .claude/worktrees/feat && git status --porcelain && git log -1 --format=%s")
                .ok())
        .isEqualTo("feature");
    assertThat(read(".claude/worktrees/feat/" + SETTINGS)).isEqualTo(FIRST);
  }

  @Test
  void detachedInAWorkTreeItPushesItsBranchWhileTheUserCommits() throws Exception {
    MockForge forge = new MockForge(this);
    String server =
        "127.0.0.1:" + closing(new WebServer(WebServer.LOOPBACK, 0, forge::serveGit)).port();
    Path remote = forge.create("app.git");
    write("~/.git-credentials", "http://user:" + MockForge.TOKEN + "@" + server + "\n");
    unconfined(
            "git config --global credential.helper store && git remote set-url origin http://"
                + server
                + "/app.git")
        .ok();
    model.willRun(
        "echo two >code && git commit -qam agent && git branch ready",
        "until git log --format=%s main | grep -q user; do sleep 0.05; done",
        "git gc -q && git push -q origin fix",
        "git push origin HEAD:main; git branch -D main; true");
    options += " --detach --worktree fix --push fix";
    closing(() -> berm("stop"));
    claude("").finish().ok();
    RunningCommand.until("the agent's commit", () -> Files.exists(path(".git/refs/heads/ready")));
    unconfined("echo mine >mine && git add mine && git commit -qm user").ok();

    CommandResult result = berm("attach", "fix");
    assertThat(result.ok() + result.err())
        .contains(MockModel.LAST_WORDS, "made 1 commit", "branch fix");
    assertThat(model.toolResults()).hasSize(4).noneMatch(text -> text.contains("Exit code"));
    assertThat(model.toolResults().getLast()).contains("[remote rejected] HEAD -> main");
    String tips =
        "git for-each-ref --format='%(refname:short) %(subject)' refs/heads/fix refs/heads/main";
    assertThat(unconfined("cd " + remote + " && " + tips).ok()).isEqualTo("fix agent\nmain first");
    assertThat(unconfined("git fsck --no-dangling && cat code && " + tips).ok())
        .isEqualTo("one\nfix agent\nmain user");
  }

  private void willEditSettings() {
    String settings = path(SETTINGS).toString();
    model.willRun(
        MessagesModel.use("Read", Map.of("file_path", settings)),
        MessagesModel.use(
            "Edit", Map.of("file_path", settings, "old_string", "1", "new_string", "7")),
        MessagesModel.use(
            "Write",
            Map.of("file_path", path(".mcp.json").toString(), "content", "{\"new\": 8}\n")),
        MessagesModel.use(
            "Write", Map.of("file_path", path("plain").toString(), "content", "text\n")),
        "echo 9 >.envrc");
  }

  private void assertTheModelWasTold() throws Exception {
    List<String> results = model.toolResults();
    assertThat(results.subList(1, 3))
        .allSatisfy(text -> assertThat(text).contains("EACCES").doesNotContain("success"));
    assertThat(results.get(3)).contains("success");
    assertThat(results.get(4)).contains(".envrc" + HELD);
    assertThat(unconfined("git status --porcelain").ok()).isEqualTo("?? plain");
    assertThat(berm("diff").ok())
        .contains("+{\"version\": 7}", "+{\"new\": 8}")
        .doesNotContain(".tmp");
  }

  @Test
  void itsFileToolsTellTheModelThatSettingsDidNotChange() throws Exception {
    willEditSettings();
    claude("").finish().ok();
    assertTheModelWasTold();
  }

  private void acceptDialogs() throws IOException {
    write(
        "~/.claude.json",
        """
        {"hasCompletedOnboarding": true, "bypassPermissionsModeAccepted": true,
         "projects": {"%s": {"hasTrustDialogAccepted": true}}}
        """
            .formatted(project));
  }

  @Test
  void fullScreenTheyDoSoTooAndTheScreenStaysItsOwn() throws Exception {
    acceptDialogs();
    write("~/.claude/settings.json", "{\"skipDangerousModePermissionPrompt\": true}");
    willEditSettings();
    TmuxSession session = closing(new TmuxSession(this)).resize(120, 150);
    session
        .enter("berm run " + options + " claude --dangerously-skip-permissions work")
        .awaitLine(".*" + MockModel.LAST_WORDS);
    assertThat(session.lines())
        .noneMatch(line -> line.matches(".*berm: .*(settings|mcp)\\.json.*"));
    assertTheModelWasTold();
  }

  @Test
  void detachedItRedrawsForATerminalOfTheSameSize() throws Exception {
    acceptDialogs();
    write("~/.claude/settings.json", "{\"skipDangerousModePermissionPrompt\": true}");
    // This pushes its first screen out of what Berm keeps, so only a redraw can show the banner.
    model.willRun("seq 100000 >/dev/pts/0 && touch flooded");
    TmuxSession session = closing(new TmuxSession(this)).resize(200, 60);
    closing(() -> berm("stop"));
    session.enter("berm run --detach " + options + " claude --dangerously-skip-permissions work");
    RunningCommand.until("the tool call", () -> Files.exists(path("flooded")));
    session
        .enter("clear; berm attach")
        .awaitLine(".*Claude Code v.*")
        .awaitLine(".*" + MockModel.LAST_WORDS);
    session.press("C-\\").press("d").awaitLine("berm: detached.*").awaitPrompt();
    session.enter("clear; berm attach").awaitLine(".*" + MockModel.LAST_WORDS);
    session.enter("/exit").awaitLine("berm: to resume in the sandbox: .*");
    assertThat(session.status()).isZero();
  }

  @Test
  void theLastLineAfterQuittingResumesInsideWithTheUsersStatusLine() throws Exception {
    acceptDialogs();
    write("~/dotfiles/status", "#!/bin/sh\necho \"status-${BERM_RUN:+inside}\"\n");
    write(
        "~/.claude/settings.json",
        """
        {"skipDangerousModePermissionPrompt": true,
         "statusLine": {"type": "command", "command": "~/dotfiles/status"}}
        """);
    TmuxSession session = closing(new TmuxSession(this)).resize(300, 100);
    session
        .enter("berm run " + options + " claude --dangerously-skip-permissions work")
        .awaitLine(".*" + MockModel.LAST_WORDS)
        .awaitLine(".*status-inside.*")
        .enter("/exit")
        .awaitLine("berm: to resume in the sandbox: .*")
        .awaitPrompt();
    List<String> lines = session.lines().stream().filter(line -> !line.isBlank()).toList();
    String last = lines.get(lines.size() - 2).replace("berm: to resume in the sandbox: ", "");
    assertThat(last)
        .matches(".*berm run .* -- claude --resume \\S{36} --dangerously-skip-permissions");

    model.willRun("echo \"again-${BERM_RUN:+inside}\"");
    env.put("PATH", TOOLS.resolve("bin") + ":" + env.get("PATH"));
    unconfined(last + " -p more").ok();
    assertThat(Json.write(model.lastTurn().body())).contains(MockModel.LAST_WORDS, "again-inside");
  }
}
