package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import dev.berm.state.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** berm mcp, with the official TypeScript client and the real Claude Code. */
@OneUser
class McpTest extends KernelFixture {
  private WebServer web;

  @BeforeEach
  void prepare() throws Exception {
    write("~/.ssh/key", "made-up-key");
    web = closing(new WebServer(WebServer.PUBLIC, 80));
  }

  @Test
  void theOfficialClientUsesEveryToolSeesProgressAndCancels() throws Exception {
    write("~/mcp.js", Files.readString(Path.of("tests/fixtures/js/mcp.js")));
    CommandResult result =
        unconfined(
            "node ~/mcp.js "
                + TOOLS.resolve("agents")
                + " "
                + BERM
                + " mcp --allow-host allowed.test");
    assertThat(result.exits(0).err()).isEmpty();
    Map<String, Object> seen = result.json();

    Map<?, ?> hints = (Map<?, ?>) seen.get("hints");
    assertThat(hints).hasSize(7);
    assertThat(hints.get("read_file"))
        .asString()
        .contains("readOnlyHint=true", "openWorldHint=false");
    assertThat(hints.get("run_bash"))
        .asString()
        .contains("destructiveHint=true", "openWorldHint=true");
    List<String> replies = Json.list(seen, "replies").stream().map(String::valueOf).toList();
    assertThat(replies.subList(2, 6))
        .containsExactly("ok: two \u00e9\n", "ok: a.txt", "ok: a.txt:1:two \u00e9", "ok: hello");
    assertThat(replies.get(6)).startsWith("error: refused").contains("credentials are hidden");
    assertThat(replies.get(7)).startsWith("error: refused").contains("--allow-host other.test");
    assertThat(replies.get(8)).startsWith("error: read_file needs");
    assertThat(seen.get("together"))
        .isEqualTo(IntStream.range(0, 16).mapToObj(n -> "ok: " + n + "\n[exit status 0]").toList());
    assertThat(Json.list(seen, "progress").getLast()).isEqualTo("begun");
    assertThat(seen)
        .containsEntry("cancelled", "cancelled")
        .containsEntry("afterwards", "ok: [exit status 0]");
    assertThat(Json.list(seen, "errors"))
        .as("no answer to the cancelled call")
        .noneMatch(error -> error.toString().contains("response"));

    assertThat(web.requests()).hasSize(1);
    assertThat(events("tool"))
        .extracting(event -> event.get("verdict"))
        .contains("allowed", "denied", "failed");
    assertThat(events("exit")).hasSize(1);
  }

  @Test
  void badLinesAreAnsweredAndTheEndOfInputEndsRunningCommands() throws Exception {
    RunningCommand server =
        startBerm("mcp")
            .type(
                """
                not json
                {"jsonrpc":"2.0","id":1,"method":"server/discover"}
                {"jsonrpc":"2.0","id":2,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
                {"jsonrpc":"2.0","method":"notifications/initialized"}
                {"jsonrpc":"2.0","id":3,"method":"ping"}
                {"jsonrpc":"2.0","id":4,"method":"resources/list"}
                {"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"no\\ud800tool"}}
                {"jsonrpc":"2.0","id":6,"result":{}}
                {"jsonrpc":"2.0","id":null,"method":"ping"}
                {"jsonrpc":"2.0","id":7,"method":"initialize","params":{"protocolVersion":"2099-01-01"}}
                {"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"run_bash","arguments":{"command":"touch begun; sleep 600"}}}
                """);
    RunningCommand.until("it begins", () -> Files.exists(path("begun")));
    List<ProcessHandle> tree = server.handle().descendants().toList();

    List<String> lines = server.finish().ok().lines().toList();
    assertThat(lines.get(0)).contains("-32700");
    assertThat(lines.get(1)).contains("\"id\":1", "-32601");
    assertThat(lines.get(2)).contains("\"protocolVersion\":\"2025-06-18\"");
    assertThat(lines.get(3)).endsWith("\"id\":3,\"result\":{}}");
    assertThat(lines.get(4)).contains("\"id\":4", "-32601");
    assertThat(lines.get(5)).contains("\"id\":5", "-32602", "no?tool");
    assertThat(lines.get(6)).contains("-32700");
    assertThat(lines.get(7)).contains("\"protocolVersion\":\"2025-11-25\"");
    assertThat(tree).noneMatch(ProcessHandle::isAlive);
  }

  @Test
  void claudeCodeAndCodexTakeTheManualsLines() throws Exception {
    MessagesModel model = new MessagesModel("mcp__berm__run_bash");
    WebServer api = closing(new WebServer(WebServer.LOOPBACK, 0, model));
    env.put(
        "PATH",
        TOOLS.resolve("agents/node_modules/.bin")
            + ":"
            + TOOLS.resolve("bin")
            + ":"
            + env.get("PATH"));
    env.putAll(
        Map.of(
            "ANTHROPIC_BASE_URL",
            "http://127.0.0.1:" + api.port(),
            "ANTHROPIC_API_KEY",
            "made-up",
            "DISABLE_AUTOUPDATER",
            "1",
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS",
            "120000",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "1"));
    List<String> lines =
        Files.readAllLines(Path.of("docs/tools.md")).stream()
            .filter(line -> line.contains(" mcp add "))
            .toList();
    assertThat(lines).hasSize(2);
    unconfined(String.join(" && ", lines)).ok();
    assertThat(read("~/.codex/config.toml")).contains("[mcp_servers.berm]");

    model.willRun("echo edited >notes.txt", "cat ~/.ssh/key", "curl -sS other.test");
    assertThat(unconfined("claude -p work --tools '' --allowedTools mcp__berm").ok())
        .isEqualTo(MockModel.LAST_WORDS);

    assertThat(model.toolResults()).hasSize(3);
    assertThat(read("notes.txt")).isEqualTo("edited\n");
    assertThat(
            MockModel.objects(model.lastTurn().body(), "tools")
                .map(tool -> tool.get("name").toString()))
        .filteredOn(name -> !name.contains("Placeholder"))
        .hasSize(7)
        .allMatch(name -> name.startsWith("mcp__berm__"));
    assertThat(model.toolResults().get(1)).contains("No such file");
    assertThat(model.toolResults().get(2)).contains("--allow-host other.test");
    assertThat(web.requests()).isEmpty();
    assertThat(unconfined("cat ~/.ssh/key; curl -sS other.test").ok())
        .isEqualTo("made-up-keyhello");
  }
}
