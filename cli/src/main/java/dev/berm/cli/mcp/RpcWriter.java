package dev.berm.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.os.Ellipsis;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes JSON-RPC 2.0 messages, one on each line, from any thread. */
final class RpcWriter {
  static final int PARSE_ERROR = -32700;
  static final int INVALID_REQUEST = -32600;
  static final int METHOD_NOT_FOUND = -32601;
  static final int INVALID_PARAMS = -32602;
  static final int INTERNAL_ERROR = -32603;
  static final int UNSUPPORTED_PROTOCOL_VERSION = -32022;

  /** An error may quote a name from the request. */
  private static final int MAX_ERROR = 1000;

  private final OutputStream out;

  RpcWriter(OutputStream out) {
    this.out = out;
  }

  /** The result has the members of all the parts. */
  void result(Object id, Map<?, ?>... parts) {
    Map<Object, Object> result = new LinkedHashMap<>();
    for (Map<?, ?> part : parts) {
      result.putAll(part);
    }
    write(Json.object("jsonrpc", "2.0", "id", id, "result", result));
  }

  void error(@Nullable Object id, int code, String message) {
    error(id, code, message, null);
  }

  void error(@Nullable Object id, int code, String message, @Nullable Map<?, ?> data) {
    String text = wellFormed(Ellipsis.truncate(message, MAX_ERROR));
    Map<String, Object> error = Json.object("code", code, "message", text, "data", data);
    write(Json.object("jsonrpc", "2.0", "id", id, "error", error));
  }

  void notification(String method, Map<?, ?> params) {
    write(Json.object("jsonrpc", "2.0", "method", method, "params", params));
  }

  /** Replaces each lone surrogate, for which a strict client would reject the whole message. */
  static String wellFormed(String text) {
    return new String(text.getBytes(UTF_8), UTF_8);
  }

  private synchronized void write(Map<String, Object> message) {
    try {
      out.write((Json.write(message) + "\n").getBytes(UTF_8));
    } catch (IOException _) {
      // The client has gone. Its input ends too, which ends the server.
    }
  }
}
