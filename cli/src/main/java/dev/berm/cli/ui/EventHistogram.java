package dev.berm.cli.ui;

import dev.berm.state.Json;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Counts events in spans of time, which widen as a run goes on so that their number is bounded. */
final class EventHistogram {
  private static final int MAX_BUCKETS = 120;

  /** A span of time, and the stretch of the log that lies in it. */
  private static final class Bucket {
    long index;
    long from;
    long to;
    long allowed;
    long denied;
    long other;
  }

  private final List<Bucket> buckets = new ArrayList<>();
  private long start;
  private long width = 5;
  private String lastTime = "";
  private long lastMillis;

  void add(Map<String, Object> event, long offset, long end) {
    long millis = millis(String.valueOf(event.get("time")));
    if (buckets.isEmpty()) {
      start = millis;
    }
    while ((millis - start) / width >= MAX_BUCKETS) {
      widen();
    }
    // An event from a clock that was set back joins the last bucket.
    if (buckets.isEmpty() || (millis - start) / width > buckets.getLast().index) {
      buckets.add(new Bucket());
      buckets.getLast().index = (millis - start) / width;
      buckets.getLast().from = offset;
    }
    Bucket bucket = buckets.getLast();
    bucket.to = end;
    long times = EventWording.times(event);
    switch (EventWording.verdict(event)) {
      case "allowed" -> bucket.allowed += times;
      case "denied" -> bucket.denied += times;
      default -> bucket.other += times;
    }
  }

  private long millis(String time) {
    if (!time.equals(lastTime)) {
      lastTime = time;
      try {
        lastMillis = Instant.parse(time).toEpochMilli();
      } catch (DateTimeException | ArithmeticException damaged) {
        return lastMillis;
      }
    }
    return lastMillis;
  }

  private void widen() {
    width *= 2;
    List<Bucket> narrow = List.copyOf(buckets);
    buckets.clear();
    for (Bucket bucket : narrow) {
      bucket.index /= 2;
      if (buckets.isEmpty() || buckets.getLast().index < bucket.index) {
        buckets.add(bucket);
      } else {
        Bucket both = buckets.getLast();
        both.to = bucket.to;
        both.allowed += bucket.allowed;
        both.denied += bucket.denied;
        both.other += bucket.other;
      }
    }
  }

  /** Empty buckets are left out. */
  Map<String, Object> describe() {
    return Json.object(
        "start", start,
        "width", width,
        "buckets",
            buckets.stream()
                .map(bucket ->
                    Json.object(
                        "index", bucket.index,
                        "from", bucket.from,
                        "to", bucket.to,
                        "allowed", bucket.allowed,
                        "denied", bucket.denied,
                        "other", bucket.other))
                .toList());
  }
}
