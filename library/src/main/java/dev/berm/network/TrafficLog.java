package dev.berm.network;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.core.gateway.GatewayLog;
import dev.berm.core.rules.Endpoint;
import dev.berm.state.Json;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Counts the bytes to and from each host, and logs the totals while they grow and at the end. */
final class TrafficLog implements Runnable {
  private static final int MAX_HOSTS = 1000;
  private static final long PERIOD_NANOS = 3_000_000_000L;

  private static final class Count {
    final Endpoint to;
    final GatewayLog.Traffic traffic = new GatewayLog.Traffic(new AtomicLong(), new AtomicLong());
    long logged;

    Count(Endpoint to) {
      this.to = to;
    }

    Map<String, Object> describe() {
      return Json.object(
          "host", to.host(),
          "port", to.port(),
          "sent", traffic.sent().get(),
          "received", traffic.received().get());
    }
  }

  private final AuditLog log;
  private final Map<String, Count> counts = new LinkedHashMap<>();
  private boolean finished;

  TrafficLog(AuditLog log) {
    this.log = log;
  }

  synchronized GatewayLog.Traffic of(Endpoint to) {
    if (counts.isEmpty()) {
      Thread.ofPlatform().daemon().start(this); // a run without connections needs none
    }
    String name = to.toString();
    Count count = counts.get(name);
    if (count == null) {
      count = new Count(to);
      if (counts.size() < MAX_HOSTS) {
        counts.put(name, count);
      }
    }
    return count.traffic;
  }

  @Override
  public void run() {
    do {
      LockSupport.parkNanos(PERIOD_NANOS);
    } while (report(false));
  }

  void finish() {
    report(true);
  }

  /** Returns whether more reports will follow. The last one is exempt from the rate limit. */
  private synchronized boolean report(boolean last) {
    if (finished) {
      return false;
    }
    finished = last;
    try {
      for (Count count : counts.values()) {
        long total = count.traffic.sent().get() + count.traffic.received().get();
        if (last && total > 0) {
          log.record("traffic", count.describe());
        } else if (total > count.logged) {
          log.recordRepeatable("traffic", count.describe());
        }
        count.logged = total;
      }
    } catch (BermException logFailure) {
      finished = true; // the log has stopped the run, and reports why
    }
    return !finished;
  }
}
