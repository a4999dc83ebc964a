package dev.berm.cli.mcp;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berm.api.Tools;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.json.schema.JsonSchemaValidator;
import io.modelcontextprotocol.server.McpAsyncServerExchange;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Serves a sandbox's tools by the Model Context Protocol. */
public final class ToolServer {
  private static final Duration PROGRESS_INTERVAL = Duration.ofMillis(500);
  private static final String INSTRUCTIONS =
      "These tools work in one sandbox that the kernel enforces. A refusal names its rule and what"
          + " the user can change: tell the user, and do not retry or work around it.";

  private final Tools tools;

  private ToolServer(Tools tools) {
    this.tools = tools;
  }

  /** Returns when the input ends. */
  public static void serve(Tools tools, String version, InputStream in, OutputStream out)
      throws IOException {
    McpJsonMapper json = new JacksonMcpJsonMapper(new ObjectMapper());
    Stdio stdio = new Stdio(json, out);
    ToolServer server = new ToolServer(tools);
    // The tools check their own arguments, and log a call whose arguments are wrong.
    McpServer.AsyncSpecification<?> specification =
        McpServer.async(stdio)
            .jsonMapper(json)
            .validateToolInputs(false)
            .jsonSchemaValidator((_, _) -> JsonSchemaValidator.ValidationResponse.asValid(""))
            .serverInfo("berm", version)
            .instructions(INSTRUCTIONS)
            .capabilities(McpSchema.ServerCapabilities.builder().tools(false).build());
    Tools.list().forEach(tool -> specification.toolCall(describe(tool, json), server::call));
    specification.build();
    stdio.serve(in);
  }

  private static McpSchema.Tool describe(Tools.Tool tool, McpJsonMapper json) {
    return McpSchema.Tool.builder(tool.name(), json, tool.schema())
        .description(tool.description())
        .annotations(
            McpSchema.ToolAnnotations.builder()
                .readOnlyHint(tool.isReadOnly())
                .destructiveHint(!tool.isReadOnly())
                .idempotentHint(tool.isIdempotent())
                .openWorldHint(tool.usesNetwork())
                .build())
        .build();
  }

  /** Each call has a thread, whose interruption ends the command and all that it started. */
  private Mono<CallToolResult> call(McpAsyncServerExchange exchange, CallToolRequest request) {
    return Mono.create(result -> {
      AtomicReference<String> latest = new AtomicReference<>("running");
      Disposable progress = report(exchange, request.progressToken(), latest);
      Map<String, Object> arguments = Objects.requireNonNullElse(request.arguments(), Map.of());
      Thread worker =
          Thread.ofPlatform()
              .daemon()
              .start(() -> {
                try {
                  Tools.Reply reply = tools.call(request.name(), arguments, latest::set);
                  progress.dispose();
                  result.success(
                      CallToolResult.builder()
                          .addTextContent(reply.text())
                          .isError(reply.isError())
                          .build());
                } catch (InterruptedException cancelled) {
                  result.success();
                } catch (RuntimeException e) {
                  result.error(e);
                }
              });
      result.onCancel(worker::interrupt).onDispose(progress);
    });
  }

  /** Sends progress even without output, since a client may time out a silent call. */
  private static Disposable report(
      McpAsyncServerExchange exchange, @Nullable Object token, AtomicReference<String> latest) {
    return token == null
        ? () -> {}
        : Flux.interval(PROGRESS_INTERVAL)
            .onBackpressureLatest()
            .concatMap(tick ->
                exchange.progressNotification(
                    McpSchema.ProgressNotification.builder(token, tick + 1.0)
                        .message(latest.get())
                        .build()))
            .subscribe();
  }
}
