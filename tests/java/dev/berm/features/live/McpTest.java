package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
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
class McpTest extends ReviewFixture {
  private WebServer web;

  @BeforeEach
  void prepare() throws Exception {
    write("~/.ssh/key", "made-up-key");
    web = closing(new WebServer(WebServer.PUBLIC, 80));
  }

  @Test
  void theOfficialClientUsesEveryToolSeesProgressAndCancels() throws Exception {
    useEveryTool("2025-11-25");
  }

  @Test
  void soDoesTheOfficialClientThatPinsTheStatelessRevision() throws Exception {
    useEveryTool("2026-07-28");
  }

  private void useEveryTool(String revision) throws Exception {
    write("~/mcp.js", Files.readString(Path.of("tests/fixtures/js/mcp.js")));
    CommandResult result =
        unconfined(
            "node ~/mcp.js "
                + TOOLS.resolve("agents")
                + " "
                + revision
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
    assertThat(replies.get(9)).startsWith("ok: wrote");
    assertThat(replies.get(10)).contains("larger than 32 MiB");
    assertThat(path("large")).hasSize(25_000_000);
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
                {"jsonrpc":"2.0","id":8,"method":3}
                {"jsonrpc":"2.0","id":9,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01"}}}
                {"jsonrpc":"2.0","id":10,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
                {"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"run_bash","arguments":{"command":"touch begun; sleep 600"}}}
                """);
    RunningCommand.until("it begins", () -> Files.exists(path("begun")));
    List<ProcessHandle> tree = server.handle().descendants().toList();

    List<String> lines = server.finish().ok().lines().toList();
    assertThat(lines.get(0)).contains("-32700");
    assertThat(lines.get(1)).contains("\"id\":1", "-32602", "send initialize first");
    assertThat(lines.get(2)).contains("\"protocolVersion\":\"2025-06-18\"");
    assertThat(lines.get(3)).endsWith("\"id\":3,\"result\":{}}");
    assertThat(lines.get(4)).contains("\"id\":4", "-32601");
    assertThat(lines.get(5)).contains("\"id\":5", "-32602", "no?tool");
    assertThat(lines.get(6)).contains("-32700");
    assertThat(lines.get(7)).contains("\"protocolVersion\":\"2025-11-25\"");
    assertThat(lines.get(8)).contains("\"id\":8", "-32600");
    assertThat(lines.get(9)).contains("\"id\":9", "-32022", "\"supported\":[\"2026-07-28\",");
    assertThat(lines.get(10)).contains("\"id\":10", "-32602", "clientCapabilities");
    assertThat(tree).noneMatch(ProcessHandle::isAlive);
  }

  @Test
  void aFullDiskOrSixWritersLeaveOneWholeVersionWithItsModeAndLinks() throws Exception {
    mountSmallDisk(path("small"), "1m");
    unconfined("cd small; printf old >file; chmod 751 file; ln -s file link; : >empty").ok();
    RunningCommand server = startBerm("mcp");
    // The write gate breaks a hard link that the run has not made.
    send(server, "linked", "run_bash", Map.of("command", "ln small/file small/twin"));
    server.awaitOutput("linked");
    String state = "cd small; ls -A | xargs; stat -c '%n %a %h %F' *; cat twin";
    String before = unconfined(state).ok();
    String large = "x".repeat(2 << 20);
    for (String name : List.of("link", "empty", "new")) {
      send(server, "full-" + name, "write_file", Map.of("path", "small/" + name, "content", large));
    }
    send(
        server,
        "full-edit",
        "edit_file",
        Map.of("path", "small/file", "old_text", "o", "new_text", large));
    RunningCommand.until(
        "all are answered", () -> server.output().chars().filter(c -> c == '\n').count() == 5);
    assertThat(server.output().lines().skip(1)).allMatch(line -> line.contains("No space left"));
    assertThat(unconfined(state).ok()).isEqualTo(before);

    List<String> versions =
        IntStream.range(1, 7).mapToObj(n -> ("" + n).repeat(n * 100_000)).toList();
    for (String version : versions) {
      send(
          server,
          "whole-" + version.charAt(0),
          "write_file",
          Map.of("path", "small/link", "content", version));
    }
    for (String version : versions) {
      server.awaitOutput("whole-" + version.charAt(0));
    }
    assertThat(versions.contains(read("small/twin"))).as("one whole version").isTrue();
    send(server, "shorter", "write_file", Map.of("path", "small/link", "content", "n"));
    server.awaitOutput("shorter");
    assertThat(unconfined(state).ok()).isEqualTo(before.replace("old", "n"));
    send(
        server,
        "left",
        "run_bash",
        Map.of("command", "echo drafts: $(find /tmp -type f -name 'tmp.*' | wc -l)"));
    assertThat(server.awaitOutput("drafts: ").finish().ok()).contains("drafts: 0");
  }

  private static void send(
      RunningCommand server, String id, String tool, Map<String, String> arguments)
      throws Exception {
    Map<String, Object> meta =
        Map.of(
            "io.modelcontextprotocol/protocolVersion",
            "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities",
            Map.of());
    Map<String, Object> params = Map.of("name", tool, "arguments", arguments, "_meta", meta);
    server.type(
        Json.write(Map.of("jsonrpc", "2.0", "id", id, "method", "tools/call", "params", params))
            + "\n");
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
