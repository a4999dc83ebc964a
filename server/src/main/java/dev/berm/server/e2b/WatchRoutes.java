package dev.berm.server.e2b;

import dev.berm.server.DirectoryWatch;
import dev.berm.server.HostedSandbox;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.PolledWatchers;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Watching folders: by a stream, or by polling, as the synchronous Python SDK does. */
final class WatchRoutes {
  private WatchRoutes() {}

  static void serve(Exchange exchange, HostedSandbox sandbox, String method)
      throws IOException, InterruptedException {
    JsonBody request = method.equals("WatchDir") ? exchange.receiveOnly() : exchange.json();
    String path = request.text("path").orElse("");
    boolean recursive = request.bool("recursive").orElse(false);
    PolledWatchers watchers = sandbox.watchers();
    switch (method) {
      case "WatchDir" -> stream(exchange, sandbox.files().watch(path, recursive));
      case "CreateWatcher" ->
          exchange.reply(
              200, Map.of("watcherId", watchers.create(sandbox.files(), path, recursive)));
      case "GetWatcherEvents" ->
          exchange.reply(200, Map.of("events", watchers.find(id(request)).take(Duration.ZERO)));
      case "RemoveWatcher" -> {
        watchers.remove(id(request));
        exchange.reply(200, Map.of());
      }
      default -> throw HttpError.unsupported(exchange.line());
    }
  }

  /** Protobuf's JSON allows either spelling. */
  private static String id(JsonBody request) {
    return request.text("watcher_id").orElseGet(() -> request.required("watcherId"));
  }

  /** Only a failed write shows that the client has left, so an idle stream gets keepalives. */
  private static void stream(Exchange exchange, DirectoryWatch watch)
      throws IOException, InterruptedException {
    try (watch) {
      exchange.send(Map.of("start", Map.of()));
      while (true) {
        List<Map<String, Object>> changes = watch.take(SandboxRoutes.KEEPALIVE);
        if (changes.isEmpty()) {
          exchange.send(Map.of("keepalive", Map.of()));
        }
        for (Map<String, Object> change : changes) {
          exchange.send(Map.of("filesystem", change));
        }
      }
    }
  }
}
