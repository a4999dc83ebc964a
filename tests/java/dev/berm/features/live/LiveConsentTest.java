package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.LiveFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import dev.berm.state.Json;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The user reads and applies protected files while the sandbox that wrote them still runs. */
@OneUser
class LiveConsentTest extends LiveFixture {
  @Test
  void consentCoversOnlyWhatWasShown() throws Exception {
    up();
    assertThat(exec("echo harmless >.envrc").exits(0).err()).contains(".envrc is held");
    assertThat(berm("diff").ok()).contains("+harmless");
    exec("echo swapped >.envrc; echo {} >.mcp.json").ok();
    berm("apply", "--protected").isRefused(".envrc and 1 more since you last looked");
    berm("down", "box").ok();
    berm("apply", "--protected").isRefused(".envrc since you last looked", "berm diff");
    assertThat(project).isEmptyDirectory();
    assertThat(berm("diff").ok()).contains("+swapped");
    berm("apply", "--protected").ok();
    assertThat(read(".envrc")).isEqualTo("swapped\n");
  }

  @Test
  void anOpenQuestionHoldsUpNoWriteAndItsAnswerCoversNoLaterOne() throws Exception {
    up();
    exec("echo first >.envrc").ok();
    TmuxSession session =
        closing(new TmuxSession(this)).enter("berm apply").awaitLine(".*Apply them too.*");
    assertThat(exec("echo second >>.envrc; echo third >>.envrc").exits(0).err())
        .contains(".envrc is held");
    session.enter("y").awaitLine("berm: applied 1 change .*").awaitPrompt();
    assertThat(read(".envrc")).isEqualTo("first\n");
    RunningCommand.until(
        "the rest is held", () -> berm("diff").ok().contains(" first\n+second\n+third"));
  }

  @Test
  void theFileToolsSayThatTheFileDidNotChange() throws Exception {
    write(".envrc", "old\n");
    RunningCommand server =
        startBerm("mcp")
            .type(
                """
                {"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
                {"jsonrpc":"2.0","method":"notifications/initialized"}
                """);
    assertThat(call(server, "write_file", Map.of("path", "plain", "content", "text")))
        .doesNotContain("held");
    assertThat(call(server, "write_file", Map.of("path", ".mcp.json", "content", "written")))
        .contains("held");
    assertThat(
            call(
                server,
                "edit_file",
                Map.of("path", ".envrc", "old_text", "old", "new_text", "edited")))
        .contains("held");
    assertThat(call(server, "run_bash", Map.of("command", "echo echoed >tui.json")))
        .contains("tui.json is held");
    server.finish().ok();
    assertThat(unconfined("ls -A; cat .envrc").ok()).isEqualTo(".envrc\nplain\nold");
    assertThat(berm("diff").ok()).contains("+written", "+edited", "+echoed");
  }

  private String call(RunningCommand server, String tool, Map<String, String> arguments)
      throws Exception {
    String id = Integer.toHexString(arguments.hashCode());
    Map<String, Object> params = Map.of("name", tool, "arguments", arguments);
    server.type(
        Json.write(Map.of("jsonrpc", "2.0", "id", id, "method", "tools/call", "params", params))
            + "\n");
    RunningCommand.until(
        "the answer", () -> server.output().contains(id) && server.output().endsWith("\n"));
    return server.output().lines().toList().getLast();
  }
}
