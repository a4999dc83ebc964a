package dev.berm.cli.mcp;

import dev.berm.api.Tools;
import dev.berm.state.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One tools/call request. Interrupting its thread ends the command and all that it started. */
final class RunningCall {
  private static final Duration PROGRESS_INTERVAL = Duration.ofMillis(500);

  private final Object id;

  /** What the request's revision adds to every result. */
  private final Map<?, ?> envelope;

  private final RpcWriter out;
  private final Thread worker;

  /** Set by the answer or by a cancellation. The protocol allows no message after either. */
  private final AtomicBoolean over = new AtomicBoolean();

  private volatile String latest = "running";

  RunningCall(
      Object id,
      Map<?, ?> envelope,
      RpcWriter out,
      Tools tools,
      String tool,
      Map<String, ?> arguments) {
    this.id = id;
    this.envelope = envelope;
    this.out = out;
    this.worker = Thread.ofPlatform().daemon().unstarted(() -> run(tools, tool, arguments));
  }

  void start(@Nullable Object progressToken) {
    worker.start();
    if (progressToken != null) {
      Thread.ofPlatform().daemon().start(() -> sendProgress(progressToken));
    }
  }

  boolean isOver() {
    return over.get();
  }

  void cancelIfItIs(@Nullable Object requestId) {
    if (id.toString().equals(String.valueOf(requestId)) && !over.getAndSet(true)) {
      worker.interrupt();
    }
  }

  private void run(Tools tools, String tool, Map<String, ?> arguments) {
    try {
      Tools.Reply reply = tools.call(tool, arguments, line -> latest = line);
      Map<?, ?> text = Json.object("type", "text", "text", RpcWriter.wellFormed(reply.text()));
      Map<?, ?> result = Json.object("content", List.of(text), "isError", reply.isError());
      answer(() -> out.result(id, result, envelope));
    } catch (InterruptedException | RuntimeException | OutOfMemoryError e) {
      answer(() -> out.error(id, RpcWriter.INTERNAL_ERROR, e.toString()));
    }
  }

  private synchronized void answer(Runnable write) {
    if (!over.getAndSet(true)) {
      write.run();
    }
  }

  /** Sends progress even without output, since a client may time out a silent call. */
  private void sendProgress(Object token) {
    try {
      for (long count = 1; !worker.join(PROGRESS_INTERVAL); count++) {
        String message = RpcWriter.wellFormed(latest);
        synchronized (this) {
          if (!isOver()) {
            out.notification(
                "notifications/progress",
                Json.object("progressToken", token, "progress", count, "message", message));
          }
        }
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }
}
