package dev.berm.git.provenance;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A set of object ids that keeps their first eight bytes. Two ids that share those count as one,
 * which can only make a user's object look like a sandbox's.
 */
final class IdSet {
  /** Random, since a forged index could otherwise send all its ids to one slot. */
  private final long multiplier = ThreadLocalRandom.current().nextLong() | 1;

  private long[] slots = new long[64];
  private int size;

  static long prefix(String id) {
    return HexFormat.fromHexDigitsToLong(id, 0, 16);
  }

  static long prefix(byte[] id) {
    return ByteBuffer.wrap(id).getLong();
  }

  boolean contains(String id) {
    return slots[slot(stored(prefix(id)))] != 0;
  }

  void add(long prefix) {
    int slot = slot(stored(prefix));
    if (slots[slot] != 0) {
      return;
    }
    slots[slot] = stored(prefix);
    if (++size > slots.length / 2) {
      long[] old = slots;
      slots = new long[2 * old.length];
      for (long value : old) {
        if (value != 0) {
          slots[slot(value)] = value;
        }
      }
    }
  }

  /** Zero marks a free slot. */
  private static long stored(long prefix) {
    return prefix == 0 ? 1 : prefix;
  }

  private int slot(long value) {
    int mask = slots.length - 1;
    int slot = (int) ((value * multiplier) >>> Long.numberOfLeadingZeros(mask));
    while (slots[slot] != 0 && slots[slot] != value) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }
}
