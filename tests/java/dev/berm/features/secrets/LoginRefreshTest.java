package dev.berm.features.secrets;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.LoginFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TokenServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A login stays outside, with a shell in the agent's place. */
@OneUser
class LoginRefreshTest extends LoginFixture {
  private static final String AGENT =
      """
      field() { sed -E "s/.*\\"$1\\": ?\\"([^\\"]*).*/\\1/"; }
      grant() { curl -sS -H content-type:application/json "$@" https://platform.claude.com/v1/oauth/token; }
      refresh() {
        grant "$@" -d '{"grant_type": "refresh_token", "scope": "little", "expires_in": 1,
          "refresh_token": "'$(field refreshToken <~/.claude/.credentials.json)'"}'
      }
      ask() { curl -sS -o /dev/null -w '%{http_code} ' -H "${2-Authorization: Bearer} $1" https://api.anthropic.com/v1; }
      """;

  @BeforeEach
  void serve() throws IOException {
    serve(this::echo);
  }

  private RunningCommand startAgent(String script, String... options) throws IOException {
    return startConfined(
        AGENT + script,
        Stream.concat(Stream.of("--profile", "claude"), Stream.of(options)).toArray(String[]::new));
  }

  private String agent(String script, String... options) throws Exception {
    return startAgent(script, options).finish().ok();
  }

  @Test
  void theSandboxHasPlaceholdersAndNothingThatItWritesComesOut() throws Exception {
    logIn(CLAUDE);
    String before = read(CLAUDE);
    assertThat(unconfined(SEARCH.replace(" /tmp ", " ")).ok()).contains(".credentials.json");
    String spoil = SEARCH + "; cat " + CLAUDE + "; sed -i 's/berm-placeholder/junk/g' " + CLAUDE;
    for (String[] options : new String[][] {{}, {"--review", "--read", "~"}, {}}) {
      assertThat(agent(spoil, options))
          .startsWith("searched")
          .contains("berm-placeholder-", "max")
          .doesNotContain("other-service", "junk");
      assertThat(read(CLAUDE)).isEqualTo(before);
    }
    RunningCommand run =
        startAgent("echo ready; while [ -e " + CLAUDE + " ]; do sleep 0.05; done")
            .awaitOutput("ready");
    Files.delete(path(CLAUDE));
    run.finish().ok();
  }

  @Test
  void runsThatRefreshAtOnceUseTheTokenOnceUnderTheAgentsOwnLock() throws Exception {
    logIn(CLAUDE);
    Path lock = makeFolder(path("~/.claude/.oauth_refresh.lock"));
    String script = "echo ready; ask $(refresh | tee ~/reply | field access_token); " + SEARCH;
    List<RunningCommand> runs =
        List.of(
            startAgent(script).awaitOutput("ready"),
            startAgent(script, "--review").awaitOutput("ready"));
    RunningCommand.until(
        "a run has asked",
        () -> unconfined("grep -rl oauth/token ~/.local/state/berm/ | wc -l").ok().equals("2"));
    assertThat(server.grants).isEmpty();
    Files.delete(lock);
    for (RunningCommand run : runs) {
      assertThat(run.finish().ok()).isEqualTo("ready\n200 searched");
    }
    assertThat(server.grants)
        .singleElement()
        .asString()
        .contains("little user:inference user:profile")
        .doesNotContain("expires_in");
    assertThat(read(CLAUDE))
        .contains(TokenServer.refreshToken(1), "other-service", "max", "refreshTokenExpiresAt")
        .doesNotContain("placeholder");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path(CLAUDE))))
        .isEqualTo("rw-------");
    assertThat(lock).doesNotExist();

    server.valid.clear();
    assertThat(
            agent(
                "token=$(refresh | field access_token); ask $token; refresh >/dev/null; ask $token"))
        .isEqualTo("401 200");
    assertThat(server.grants).hasSize(2);
  }

  @Test
  void newTokensAreSavedThoughTheRunEndsBeforeTheyCome() throws Exception {
    logIn(CLAUDE);
    RunningCommand run = startAgent("refresh & read _; kill $!; echo ended");
    server.beforeReply =
        () -> {
          run.type("\n").awaitOutput("ended");
          Thread.sleep(1500); // longer than the gateway gives other connections
          return null;
        };
    run.awaitOutput("ended").finish().ok();
    assertThat(read(CLAUDE)).contains(TokenServer.refreshToken(1));
  }

  @Test
  void aFirstLoginStaysOutsideAndIsTheOnlyOne() throws Exception {
    String logIn = "grant -d '{\"grant_type\": \"authorization_code\", \"code\": \"c\"}'";
    String key =
        "curl -sS -X POST -H \"Authorization: Bearer $(field access_token <~/reply)\" https://api.anthropic.com/api/oauth/claude_cli/create_api_key";
    assertThat(agent(logIn + " >~/reply; " + key + " >~/key; " + SEARCH)).isEqualTo("searched");
    assertThat(
            agent(
                "ask $(field access_token <~/reply); ask $(field raw_key <~/key) X-Api-Key:; "
                    + logIn
                    + "; "
                    + key))
        .startsWith("200 200 ")
        .contains(
            "cannot change accounts", "claude-login.json", "only as a part of its first login");
    assertThat(path(CLAUDE)).doesNotExist();

    folder = makeFolder(path("~/another"));
    env.put("ANTHROPIC_API_KEY", SECRET);
    assertThat(
            agent(
                logIn
                    + "; grant -d '{\"grant_type\": \"refresh_token\", \"refresh_token\": \"theirs\"}'"))
        .contains("cannot change accounts", "may ask only for a first login");
    assertThat(server.grants).hasSize(1);
  }

  @Test
  void aLoginThatVersionOneKeptInsideMovesOutAndGoesOnWorking() throws Exception {
    agent("true");
    logIn(CLAUDE);
    String agents = unconfined("echo ~/.local/state/berm/projects/v1/*/agents").ok();
    unconfined("mv " + CLAUDE + " " + agents + "/claude/").ok();
    write(agents + "/claude.json", "{\"version\":1,\"tokens\":\"\"}\n");
    assertThat(agent(SEARCH + "; ask $(refresh | field access_token)")).isEqualTo("searched\n200");
    assertThat(path(CLAUDE)).doesNotExist();
  }
}
