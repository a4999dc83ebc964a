package dev.berm.server.e2b;

import dev.berm.core.os.OsText;
import dev.berm.server.ApiKey;
import dev.berm.server.HttpError;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxLifecycle;
import dev.berm.server.SandboxRegistry;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** The metrics of one sandbox over time, and the latest of several. */
record UsageRoutes(SandboxRegistry registry, SandboxLifecycle lifecycle) {
  static final String SEVERAL = "GET /sandboxes/metrics";

  private static final int MAX_SANDBOXES = 100;
  private static final long NEVER = 1L << 50;

  /** A paused sandbox has none. */
  void serveOne(Exchange exchange, ApiKey key, String id) throws IOException {
    long start = exchange.numberInQuery("start").orElse(0L);
    long end = exchange.numberInQuery("end").orElse(NEVER);
    if (start > end) {
      throw new HttpError(400, "\"start\" is after \"end\"; swap them");
    }
    Optional<SandboxInfo> running = lifecycle.locked(key.id(), id, () -> running(key, id));
    exchange.reply(
        200, running.isEmpty() ? List.of() : registry.metrics(running.get(), start, end));
  }

  private Optional<SandboxInfo> running(ApiKey key, String id) {
    Optional<SandboxInfo> running = lifecycle.running(key, id);
    if (running.isEmpty() && !registry.hasPaused(id, key.id())) {
      throw SandboxLifecycle.absent(id);
    }
    return running;
  }

  void serveSeveral(Exchange exchange, ApiKey key) throws IOException {
    List<String> ids = OsText.split(exchange.query("sandbox_ids").orElse(""), ',');
    if (ids.isEmpty() || ids.size() > MAX_SANDBOXES) {
      throw new HttpError(
          400, "\"sandbox_ids\" must name from 1 to " + MAX_SANDBOXES + " sandboxes");
    }
    long recently = Instant.now().getEpochSecond() - 2;
    Map<String, Object> latest = new TreeMap<>();
    for (SandboxInfo info : registry.ownedBy(key.id())) {
      try {
        if (ids.contains(info.id())) {
          registry.metrics(info, recently, NEVER).forEach(sample -> latest.put(info.id(), sample));
        }
      } catch (HttpError e) {
        if (lifecycle.running(key, info.id()).isPresent()) { // else it has just ended
          throw e;
        }
      }
    }
    exchange.reply(200, Map.of("sandboxes", latest));
  }
}
