package dev.berm.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.api.Tools;
import dev.berm.state.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Serves a sandbox's tools by the Model Context Protocol, on standard input and output. The
 * protocol's SDK would add 5.5 MB to an installation, and its transport cannot cancel a request.
 */
public final class ToolServer {
  /** Oldest first. They do not differ in the messages that this server uses. */
  private static final List<String> PROTOCOL_VERSIONS =
      List.of("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25");

  private static final String INSTRUCTIONS =
      "These tools work in one sandbox that the kernel enforces. A refusal names its rule and what"
          + " the user can change: tell the user, and do not retry or work around it.";

  private final Tools tools;
  private final String version;
  private final RpcWriter out;
  private final List<RunningCall> calls = new ArrayList<>();
  private boolean initialized;

  private ToolServer(Tools tools, String version, RpcWriter out) {
    this.tools = tools;
    this.version = version;
    this.out = out;
  }

  /** Returns when the input ends. */
  public static void serve(Tools tools, String version, InputStream in, OutputStream out)
      throws IOException {
    ToolServer server = new ToolServer(tools, version, new RpcWriter(out));
    BufferedReader lines = new BufferedReader(new InputStreamReader(in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      if (!line.isBlank()) {
        server.take(Json.readOrEmpty(line.getBytes(UTF_8)));
      }
    }
  }

  private void take(Map<String, Object> message) {
    Object id = identifier(message, "id");
    Map<?, ?> params = Json.map(message, "params");
    if (message.get("method") instanceof String method && id != null) {
      answer(id, method, params);
    } else if (message.get("method") instanceof String method && !message.containsKey("id")) {
      if (method.equals("notifications/cancelled")) {
        calls.forEach(call -> call.cancelIfItIs(identifier(params, "requestId")));
      }
    } else if (!message.containsKey("result") && !message.containsKey("error")) {
      out.error(null, RpcWriter.PARSE_ERROR, "a line is not one JSON-RPC message");
    }
  }

  private static @Nullable Object identifier(Map<?, ?> object, String key) {
    Object value = object.get(key);
    return value instanceof String || value instanceof Number ? value : null;
  }

  private void answer(Object id, String method, Map<?, ?> params) {
    initialized |= method.equals("initialize");
    if (!initialized) {
      // A newer client that probes with server/discover falls back to initialize on this error.
      out.error(id, RpcWriter.METHOD_NOT_FOUND, "send initialize first");
      return;
    }
    switch (method) {
      case "initialize" -> out.result(id, introduction(params.get("protocolVersion")));
      case "ping", "logging/setLevel" -> out.result(id, Map.of());
      case "tools/list" ->
          out.result(id, Map.of("tools", Tools.list().stream().map(ToolServer::describe).toList()));
      case "tools/call" -> call(id, params);
      default -> out.error(id, RpcWriter.METHOD_NOT_FOUND, "there is no method " + method);
    }
  }

  private Map<String, Object> introduction(@Nullable Object wanted) {
    boolean known = wanted != null && PROTOCOL_VERSIONS.contains(wanted.toString());
    return Json.object(
        "protocolVersion",
        known ? wanted : PROTOCOL_VERSIONS.getLast(),
        "capabilities",
        Json.object("logging", Map.of(), "tools", Map.of("listChanged", false)),
        "serverInfo",
        Json.object("name", "berm", "version", version),
        "instructions",
        INSTRUCTIONS);
  }

  private static Map<String, Object> describe(Tools.Tool tool) {
    Map<String, Object> hints =
        Json.object(
            "readOnlyHint", tool.isReadOnly(),
            "destructiveHint", !tool.isReadOnly(),
            "idempotentHint", tool.isIdempotent(),
            "openWorldHint", tool.usesNetwork());
    return Json.object(
        "name", tool.name(),
        "description", tool.description(),
        "inputSchema", Json.readOrEmpty(tool.schema().getBytes(UTF_8)),
        "annotations", hints);
  }

  /** The tools check their own arguments, and log a call whose arguments are wrong. */
  private void call(Object id, Map<?, ?> params) {
    String tool = String.valueOf(params.get("name"));
    if (Tools.list().stream().noneMatch(known -> known.name().equals(tool))) {
      out.error(id, RpcWriter.INVALID_PARAMS, "there is no tool " + tool + "; see tools/list");
      return;
    }
    Map<String, Object> arguments = new LinkedHashMap<>();
    Json.map(params, "arguments").forEach((key, value) -> arguments.put(key.toString(), value));
    RunningCall call = new RunningCall(id, out, tools, tool, arguments);
    calls.removeIf(RunningCall::isOver);
    calls.add(call);
    call.start(identifier(Json.map(params, "_meta"), "progressToken"));
  }
}
