package dev.berm.cli.ui;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/**
 * Values that are slow to work out. Asking for one never waits, so that no journal or large set of
 * held changes delays a question.
 */
final class BackgroundCache<V> {
  private static final long MIN_REST_NANOS = 900_000_000;

  /** Working a value out may lock held changes, so it takes at most a part in this many. */
  private static final int REST_FACTOR = 50;

  private record Cached<V>(V value, long due, boolean isFinal) {}

  private final Map<String, Cached<V>> cache = new ConcurrentHashMap<>();
  private final Set<String> queued = ConcurrentHashMap.newKeySet();
  private final Executor thread = Executors.newSingleThreadExecutor();
  private final V unknown;

  BackgroundCache(V unknown) {
    this.unknown = unknown;
  }

  /**
   * Returns the latest value, and has a new one worked out if that is due.
   *
   * @param isFinal whether the source can no longer change
   */
  V get(String key, boolean isFinal, Supplier<V> source) {
    Cached<V> last = cache.get(key);
    if ((last == null || (!last.isFinal && System.nanoTime() - last.due >= 0)) && queued.add(key)) {
      thread.execute(() -> {
        long start = System.nanoTime();
        V value = unknown;
        try {
          value = source.get();
        } catch (RuntimeException _) {
          // The run's own tabs say what cannot be read.
        }
        long end = System.nanoTime();
        long due = end + Math.max(MIN_REST_NANOS, REST_FACTOR * (end - start));
        cache.put(key, new Cached<>(value, due, isFinal));
        queued.remove(key);
      });
    }
    return last == null ? unknown : last.value;
  }

  /** Makes a value due at once. */
  void expire(String key) {
    cache.computeIfPresent(key, (_, last) -> new Cached<>(last.value, System.nanoTime(), false));
  }
}
