package dev.berm.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.state.Json;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.ErrorCodes;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpServerSession;
import io.modelcontextprotocol.spec.McpServerTransport;
import io.modelcontextprotocol.spec.McpServerTransportProvider;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/**
 * The SDK's session on standard input and output. The SDK's own stdio transport cannot cancel a
 * request, and does not report that the client has gone.
 */
final class Stdio implements McpServerTransportProvider {
  private final McpJsonMapper json;
  private final OutputStream out;
  private final Map<String, Disposable> running = new ConcurrentHashMap<>();
  private @Nullable McpServerSession session;
  private boolean initialized;

  Stdio(McpJsonMapper json, OutputStream out) {
    this.json = json;
    this.out = out;
  }

  @Override
  public void setSessionFactory(McpServerSession.Factory factory) {
    session =
        factory.create(
            new McpServerTransport() {
              @Override
              public Mono<Void> sendMessage(JSONRPCMessage message) {
                return Mono.fromRunnable(() -> send(message));
              }

              @Override
              public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
                return json.convertValue(data, type);
              }

              @Override
              public Mono<Void> closeGracefully() {
                return Mono.empty();
              }
            });
  }

  /** Returns when the input ends. */
  void serve(InputStream in) throws IOException {
    BufferedReader lines = new BufferedReader(new InputStreamReader(in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      try {
        if (!line.isBlank()) {
          take(McpSchema.deserializeJsonRpcMessage(json, line));
        }
      } catch (IOException | RuntimeException e) {
        refuse(null, ErrorCodes.PARSE_ERROR, "a line is not one JSON-RPC message");
      }
    }
  }

  private void take(JSONRPCMessage message) {
    if (message instanceof JSONRPCNotification note
        && note.method().equals("notifications/cancelled")) {
      if (note.params() instanceof Map<?, ?> params) {
        Optional.ofNullable(running.remove(String.valueOf(params.get("requestId"))))
            .ifPresent(Disposable::dispose);
      }
    } else if (message instanceof JSONRPCRequest request) {
      begin(request);
    } else {
      requireNonNull(session).handle(message).onErrorComplete().subscribe();
    }
  }

  private void begin(JSONRPCRequest request) {
    initialized |= request.method().equals(McpSchema.METHOD_INITIALIZE);
    if (!initialized) {
      // The SDK would never answer. A newer client that probes falls back to initialize on this
      // error.
      refuse(request.id(), ErrorCodes.METHOD_NOT_FOUND, "send initialize first");
      return;
    }
    String id = String.valueOf(request.id());
    Disposable.Swap work = Disposables.swap();
    running.put(id, work);
    work.update(
        requireNonNull(session)
            .handle(request)
            .doFinally(_ -> running.remove(id, work))
            .subscribe(
                _ -> {}, e -> refuse(request.id(), ErrorCodes.INTERNAL_ERROR, e.toString())));
  }

  private void refuse(@Nullable Object id, int code, String text) {
    send(Json.object("jsonrpc", "2.0", "id", id, "error", Map.of("code", code, "message", text)));
  }

  private synchronized void send(Object message) {
    try {
      out.write((json.writeValueAsString(message) + "\n").getBytes(UTF_8));
    } catch (IOException gone) {
      return; // the input ends too, which ends the server
    }
  }

  @Override
  public Mono<Void> notifyClients(String method, Object params) {
    return requireNonNull(session).sendNotification(method, params);
  }

  @Override
  public Mono<Void> closeGracefully() {
    return Mono.empty();
  }
}
