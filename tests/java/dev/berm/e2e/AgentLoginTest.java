package dev.berm.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An agent's login and files, with a shell in the agent's place. */
@OneUser
class AgentLoginTest extends KernelTest {
  private static final String CLAUDE = "~/.claude/.credentials.json";
  private static final String CODEX = "~/.codex/auth.json";

  @BeforeEach
  void logIn() throws IOException {
    write(CLAUDE, "{\"claudeAiOauth\":{\"accessToken\":\"token-1\",\"expiresAt\":1}}");
    write(CODEX, "{\"tokens\":{\"access_token\":\"token-1\",\"account_id\":\"mine\"}}");
  }

  private static String refresh(String file, int from, int to) {
    return "sed -i s/token-" + from + "/token-" + to + "/ " + file;
  }

  @ParameterizedTest
  @CsvSource({"claude," + CLAUDE, "codex," + CODEX})
  void aRefreshOnEitherSideReachesTheOtherDuringARun(String agent, String file) throws Exception {
    String wait = "until grep -q token-3 " + file + "; do sleep 0.05; done";
    Running run =
        startConfined(
            String.join(" && ", refresh(file, 1, 2), wait, refresh(file, 3, 4)),
            "--profile",
            agent);
    Running.until("the host has the new token", () -> read(file).contains("token-2"));
    unconfined(refresh(file, 2, 3)).ok();
    run.finish().ok();
    assertThat(read(file)).contains("token-4");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path(file))))
        .isEqualTo("rw-------");

    folder = makeFolder(path("~/another"));
    assertThat(confined("cat " + file, "--profile", agent).ok()).contains("token-4");
  }

  @Test
  void aRefreshSurvivesAnotherChangeToTheHostsFile() throws Exception {
    Running run =
        startConfined("echo ready; read x; " + refresh(CLAUDE, 1, 2), "--profile", "claude");
    run.awaitOutput("ready");
    unconfined("sed -i 's/^{/{\"mcpOAuth\":\"other-service\",/' " + CLAUDE).ok();
    run.finish().ok();
    assertThat(read(CLAUDE)).contains("token-2", "other-service");
    assertThat(confined("cat " + CLAUDE, "--profile", "claude").ok())
        .contains("token-2")
        .doesNotContain("other-service");
  }

  @Test
  void onlyTokensOfTheSameAccountComeOut() throws Exception {
    String before = read(CODEX);
    for (String content :
        List.of(
            "{\"tokens\":{\"access_token\":\"token-2\",\"account_id\":\"theirs\"}}",
            "{\"tokens\":{\"access_token\":\"a b\",\"account_id\":\"mine\",\"new\":1},\"OPENAI_API_KEY\":\"x\"}",
            "not JSON")) {
      confined("echo '" + content + "' >" + CODEX, "--profile", "codex").ok();
      assertThat(read(CODEX)).isEqualTo(before);
    }
  }

  @Test
  void loggingOutOnTheHostLogsTheSandboxOut() throws Exception {
    confined("cat " + CODEX, "--profile", "codex").ok();
    Files.delete(path(CODEX));
    confined("cat " + CODEX, "--profile", "codex").failsWith("No such file");
  }

  @Test
  void aRunWithoutTheProfileCannotSeeTheLogin() throws Exception {
    env.put("ANTHROPIC_API_KEY", "token-1");
    String search = "grep -rls token-1 ~ | wc -l; env | grep -c token-1 || true";
    assertThat(confined(search, "--profile", "claude", "--profile", "codex").ok())
        .isEqualTo("2\n1");
    assertThat(confined(search, "--profile", "codex").ok()).isEqualTo("1\n0");
    assertThat(confined(search).ok()).isEqualTo("0\n0");
    assertThat(confined(search, "--read", "~").ok()).isEqualTo("0\n0");
  }

  @Test
  void aFolderThatAVariableMovesIsFound() throws Exception {
    Files.move(path("~/.codex"), base.resolve("moved"));
    env.put("CODEX_HOME", base.resolve("moved").toString());
    confined(refresh("$CODEX_HOME/auth.json", 1, 2), "--profile", "codex").ok();
    assertThat(base.resolve("moved/auth.json")).content().contains("token-2");
  }

  @Test
  void ofClaudesStateOnlyTheAccountAndThisProjectsTrustGoIn() throws Exception {
    confined("echo '{\"projects\":{\"/inner\":{}}}' >~/.claude/.claude.json", "--profile", "claude")
        .ok();
    write(
        "~/.claude.json",
        """
        {"oauthAccount": "me", "mcpServers": "private",
         "projects": {"/other": "private", "%s": {"hasTrustDialogAccepted": true, "x": "private"}}}
        """
            .formatted(project));
    assertThat(confined("cat $CLAUDE_CONFIG_DIR/.claude.json", "--profile", "claude").ok())
        .contains("oauthAccount", "hasTrustDialogAccepted", "/inner")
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
    assertThat(unconfined("find ~/.claude/projects ! -type d").ok())
        .isEqualTo(path(own + "/a.jsonl").toString());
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
