package dev.berm.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.api.Tools;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Serves a sandbox's tools by the Model Context Protocol, on standard input and output. The
 * protocol's Java SDK drops an oversized request without an answer, and its server for 2026-07-28
 * refuses earlier clients.
 */
public final class ToolServer {
  /** Has no handshake: each request names it in "_meta". */
  private static final String STATELESS_VERSION = "2026-07-28";

  /** Newest first. They start with "initialize", and differ in no message that this server uses. */
  private static final List<String> HANDSHAKE_VERSIONS =
      List.of("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");

  private static final List<String> VERSIONS =
      Stream.concat(Stream.of(STATELESS_VERSION), HANDSHAKE_VERSIONS.stream()).toList();

  private static final String META = "io.modelcontextprotocol/";

  /** The tools change only with Berm's version. */
  private static final Map<?, ?> CACHEABLE = Json.object("ttlMs", 60_000, "cacheScope", "public");

  private static final Map<?, ?> TOOLS_CAPABILITY = Map.of("listChanged", false);

  private static final String INSTRUCTIONS =
      "These tools work in one sandbox that the kernel enforces. A refusal names its rule and what"
          + " the user can change: tell the user, and do not retry or work around it.";

  private final Tools tools;
  private final Map<?, ?> serverInfo;
  private final RpcWriter out;
  private final List<RunningCall> calls = new ArrayList<>();
  private boolean initialized;

  private ToolServer(Tools tools, String version, RpcWriter out) {
    this.tools = tools;
    this.serverInfo = Json.object("name", "berm", "version", version);
    this.out = out;
  }

  /** Returns when the input ends. */
  public static void serve(Tools tools, String version, InputStream in, OutputStream out)
      throws IOException {
    ToolServer server = new ToolServer(tools, version, new RpcWriter(out));
    new RpcReader(server.out, server::take).readAll(in);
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
      int code = id == null ? RpcWriter.PARSE_ERROR : RpcWriter.INVALID_REQUEST;
      out.error(id, code, "a request needs a method, and an id that is a string or a number");
    }
  }

  private static @Nullable Object identifier(Map<?, ?> object, String key) {
    Object value = object.get(key);
    return value instanceof String || value instanceof Number ? value : null;
  }

  private void answer(Object id, String method, Map<?, ?> params) {
    Map<?, ?> meta = Json.map(params, "_meta");
    Object version = meta.get(META + "protocolVersion");
    initialized |= method.equals("initialize");
    if (version instanceof String wanted && !VERSIONS.contains(wanted)) {
      Map<?, ?> data =
          Json.object("supported", VERSIONS, "requested", RpcWriter.wellFormed(wanted));
      out.error(
          id,
          RpcWriter.UNSUPPORTED_PROTOCOL_VERSION,
          "Berm has only the revisions " + VERSIONS,
          data);
    } else if (STATELESS_VERSION.equals(version) && !method.equals("initialize")) {
      if (meta.get(META + "clientCapabilities") instanceof Map) {
        answerStateless(id, method, params);
      } else {
        out.error(
            id, RpcWriter.INVALID_PARAMS, "_meta lacks " + META + "clientCapabilities; add it");
      }
    } else if (initialized || method.equals("ping")) {
      answerAfterHandshake(id, method, params);
    } else {
      out.error(
          id,
          RpcWriter.INVALID_PARAMS,
          "send initialize first, or "
              + STATELESS_VERSION
              + " as "
              + META
              + "protocolVersion in _meta");
    }
  }

  private void answerStateless(Object id, String method, Map<?, ?> params) {
    Map<?, ?> envelope =
        Json.object("resultType", "complete", "_meta", Map.of(META + "serverInfo", serverInfo));
    switch (method) {
      case "server/discover" -> {
        Map<?, ?> server =
            Json.object(
                "supportedVersions", VERSIONS,
                "capabilities", Map.of("tools", TOOLS_CAPABILITY),
                "instructions", INSTRUCTIONS);
        out.result(id, server, CACHEABLE, envelope);
      }
      // The request stays open, and the empty filter says that no notification will follow.
      case "subscriptions/listen" ->
          out.notification(
              "notifications/subscriptions/acknowledged",
              Json.object("_meta", Map.of(META + "subscriptionId", id), "notifications", Map.of()));
      case "tools/list" -> out.result(id, toolList(), CACHEABLE, envelope);
      case "tools/call" -> call(id, params, envelope);
      default -> out.error(id, RpcWriter.METHOD_NOT_FOUND, "there is no method " + method);
    }
  }

  private void answerAfterHandshake(Object id, String method, Map<?, ?> params) {
    switch (method) {
      case "initialize" -> out.result(id, introduction(params.get("protocolVersion")));
      case "ping", "logging/setLevel" -> out.result(id);
      case "tools/list" -> out.result(id, toolList());
      case "tools/call" -> call(id, params, Map.of());
      default -> out.error(id, RpcWriter.METHOD_NOT_FOUND, "there is no method " + method);
    }
  }

  private Map<String, Object> introduction(@Nullable Object wanted) {
    boolean known = wanted != null && HANDSHAKE_VERSIONS.contains(wanted.toString());
    return Json.object(
        "protocolVersion",
        known ? wanted : HANDSHAKE_VERSIONS.getFirst(),
        "capabilities",
        Json.object("logging", Map.of(), "tools", TOOLS_CAPABILITY),
        "serverInfo",
        serverInfo,
        "instructions",
        INSTRUCTIONS);
  }

  private static Map<?, ?> toolList() {
    return Map.of("tools", Tools.list().stream().map(ToolServer::describe).toList());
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
  private void call(Object id, Map<?, ?> params, Map<?, ?> envelope) {
    String tool = String.valueOf(params.get("name"));
    if (Tools.list().stream().noneMatch(known -> known.name().equals(tool))) {
      out.error(id, RpcWriter.INVALID_PARAMS, "there is no tool " + tool + "; see tools/list");
      return;
    }
    Map<String, Object> arguments = new LinkedHashMap<>();
    Json.map(params, "arguments").forEach((key, value) -> arguments.put(key.toString(), value));
    RunningCall call = new RunningCall(id, envelope, out, tools, tool, arguments);
    calls.removeIf(RunningCall::isOver);
    calls.add(call);
    call.start(identifier(Json.map(params, "_meta"), "progressToken"));
  }
}
