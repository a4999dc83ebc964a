package dev.berm.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.os.Digest;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Bounds the events that a sandbox can cause at will. Each kind and verdict has its own allowance,
 * so that a flood of one cannot push out another.
 */
final class EventRateLimiter {
  /** After this many, a repeated event is only counted. After twice as many, every one is. */
  static final int ALLOWANCE = 50_000;

  private static final int MAX_FOLDED = 1000;

  /** One kind and verdict. */
  private static final class Category {
    long count;
    final Set<String> seen = new HashSet<>();
  }

  private final Map<String, Category> categories = new HashMap<>();
  private final Map<String, Long> folded = new LinkedHashMap<>();
  private long omitted;

  /** Whether to write the event. If not, it is counted. */
  boolean admits(String kindAndVerdict, String text) {
    Category category = categories.computeIfAbsent(kindAndVerdict, _ -> new Category());
    if (++category.count <= ALLOWANCE
        || (category.seen.size() < ALLOWANCE
            && category.seen.add(Digest.of("SHA-256", text.getBytes(US_ASCII)).substring(0, 24)))) {
      return true;
    }
    omitted++;
    if (folded.size() < MAX_FOLDED || folded.containsKey(text)) {
      folded.merge(text, 1L, Long::sum);
    }
    return false;
  }

  /** The first events that were left out, each with how often. */
  Map<String, Long> folded() {
    return Collections.unmodifiableMap(folded);
  }

  long omitted() {
    return omitted;
  }
}
