package dev.berm.backend.engine;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Consecutive user or group ids. They are unsigned 32-bit numbers. */
public record IdRange(long start, long count) implements Comparable<IdRange> {
  /** Images expect ids up to 65,534, which is "nobody". */
  static final long NEEDED = 65_536;

  /** The first that useradd(8) gives out. */
  private static final long USUAL_START = 100_000;

  /** The lowest range that is long enough, and overlaps none of these. */
  static IdRange firstFree(List<IdRange> taken) {
    long start = USUAL_START;
    for (IdRange other : sorted(taken)) {
      if (other.start < start + NEEDED) {
        start = Math.max(start, other.end());
      }
    }
    return new IdRange(start, NEEDED);
  }

  static List<IdRange> sorted(List<IdRange> ranges) {
    List<IdRange> sorted = new ArrayList<>(ranges);
    Collections.sort(sorted);
    return sorted;
  }

  @Override
  public int compareTo(IdRange other) {
    return start == other.start
        ? Long.compare(count, other.count)
        : Long.compare(start, other.start);
  }

  /** The first id after this range. */
  long end() {
    return start + count;
  }

  boolean contains(long id) {
    return start <= id && id < end();
  }
}
