package dev.berm.features.secrets;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An agent's login and files, with a shell in the agent's place. */
@OneUser
class AgentLoginTest extends KernelFixture {
  private static final String CLAUDE = "~/.claude/.credentials.json";
  private static final String CODEX = "~/.codex/auth.json";

  @BeforeEach
  void logIn() throws IOException {
    write(CLAUDE, "{\"claudeAiOauth\":{\"accessToken\":\"token-1\",\"expiresAt\":1}}");
    write(CODEX, "{\"tokens\":{\"access_token\":\"token-1\",\"account_id\":\"mine\"}}");
  }

  @Test
  void aRunWithoutTheProfileCannotSeeTheLogin() throws Exception {
    env.put("ANTHROPIC_API_KEY", "made-up-key");
    String search = "grep -rls berm-placeholder ~ | wc -l; env | grep -c berm-placeholder || true";
    assertThat(confined(search, "--profile", "claude", "--profile", "codex").ok())
        .isEqualTo("2\n1");
    assertThat(confined(search, "--profile", "codex").ok()).isEqualTo("1\n0");
    assertThat(confined(search + "; grep -rl token-1 ~ || true", "--read", "~").ok())
        .isEqualTo("0\n0");
  }

  @Test
  void aFolderThatAVariableMovesIsFound() throws Exception {
    Files.move(path("~/.codex"), base.resolve("moved"));
    env.put("CODEX_HOME", base.resolve("moved").toString());
    assertThat(confined("cat $CODEX_HOME/auth.json", "--profile", "codex").ok())
        .contains("mine", "berm-placeholder-");
  }

  @Test
  void ofClaudesStateOnlyTheAccountTheServersAndThisProjectGoIn() throws Exception {
    confined("echo '{\"projects\":{\"/inner\":{}}}' >~/.claude/.claude.json", "--profile", "claude")
        .ok();
    write(
        "~/.claude.json",
        """
        {"oauthAccount": "me", "mcpServers": {"mine": {}}, "githubRepoPaths": "private",
         "projects": {"/other": "private", "%s": {"hasTrustDialogAccepted": true, "x": "private"}}}
        """
            .formatted(project));
    assertThat(confined("cat $CLAUDE_CONFIG_DIR/.claude.json", "--profile", "claude").ok())
        .contains("oauthAccount", "mine", "hasTrustDialogAccepted", "/inner")
        .doesNotContain("private");
  }

  @Test
  void conversationsComeOutOnceAndOnlyForThisProject() throws Exception {
    String own = "~/.claude/projects/" + project.toString().replaceAll("[^A-Za-z0-9]", "-");
    write("~/secret.jsonl", "{\"type\":\"user\"}\n");
    confined(
            """
            for folder in %1$s %1$s-sibling; do
              mkdir -p $folder/memory
              echo '{"type":"user","cwd":"/elsewhere","permissionMode":"x"}' >$folder/a.jsonl
              echo notes >$folder/memory/MEMORY.md
              ln -s ~/secret.jsonl $folder/link.jsonl
              mkfifo $folder/fifo.jsonl
            done
            """
                .formatted(own),
            "--profile",
            "claude")
        .ok();
    assertThat(unconfined("find ~/.claude/projects ! -type d").ok().lines().map(Path::of))
        .containsExactlyInAnyOrder(path(own + "/a.jsonl"), path(own + "/memory/MEMORY.md"));
    assertThat(read(own + "/a.jsonl"))
        .isEqualTo("{\"type\":\"user\",\"cwd\":\"" + project + "\"}\n");

    Files.delete(path(own + "/a.jsonl"));
    confined("true", "--profile", "claude").ok();
    assertThat(path(own + "/a.jsonl")).doesNotExist();
  }

  @Test
  void theOllamaProfileOpensItsPortAndACommandOfThatNameSelectsIt() throws Exception {
    WebServer server = closing(new WebServer(WebServer.LOOPBACK, 11434));
    write("ollama", "#!/bin/sh\ncurl -sS localhost:11434\n");
    assertThat(berm("run", "./ollama").ok()).isEqualTo("hello");
    confined("./ollama").failsWith("curl: ");
    assertThat(server.requests()).hasSize(1);
  }
}
