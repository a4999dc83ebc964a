package dev.berm.server.e2b;

import dev.berm.core.os.Quantity;
import dev.berm.server.HttpError;
import io.github.bucket4j.Bucket;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** Keeps one key from taking the server, by a rate of requests and a limit on open ones. */
final class Throttle {
  private static final int OPEN_PER_KEY = 1024;

  private record Allowance(long rate, Bucket bucket, Semaphore open) {
    /** A token bucket that allows a burst of one second's requests. */
    static Allowance of(long rate) {
      Bucket bucket =
          Bucket.builder()
              .withNanosecondPrecision()
              .addLimit(limit -> limit.capacity(rate).refillGreedy(rate, Duration.ofSeconds(1)))
              .build();
      return new Allowance(rate, bucket, new Semaphore(OPEN_PER_KEY));
    }
  }

  /** Counts as an open request until it is closed. */
  interface Permit extends AutoCloseable {
    @Override
    void close();
  }

  private final Map<String, Allowance> allowances = new ConcurrentHashMap<>();

  Permit admit(Exchange exchange, String who, long rate) {
    Allowance allowance =
        allowances.compute(
            who, (_, old) -> old != null && old.rate == rate ? old : Allowance.of(rate));
    boolean inTime = allowance.bucket.tryConsume(1);
    if (!inTime || !allowance.open.tryAcquire()) {
      exchange.response.getHeaders().put("Retry-After", "1");
      throw new HttpError(
          429,
          (inTime
                  ? OPEN_PER_KEY + " requests are open already"
                  : "the limit is " + Quantity.count(rate, "request") + " a second")
              + "; wait, and try again");
    }
    return allowance.open::release;
  }
}
