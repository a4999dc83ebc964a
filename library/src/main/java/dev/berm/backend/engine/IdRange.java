package dev.berm.backend.engine;

/** Consecutive user or group ids. They are unsigned 32-bit numbers. */
public record IdRange(long start, long count) {
  /** Images expect ids up to 65,534, which is "nobody". */
  static final long NEEDED = 65_536;

  /** The first id after this range. */
  long end() {
    return start + count;
  }

  boolean contains(long id) {
    return start <= id && id < end();
  }
}
