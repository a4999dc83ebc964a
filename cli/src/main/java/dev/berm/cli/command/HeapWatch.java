package dev.berm.cli.command;

import java.util.concurrent.locks.LockSupport;

/**
 * Asks for a full collection when the heap has grown. Left alone, the serial collector of Java 25
 * makes none before a quarter of the machine's memory is in use, however much of that is garbage.
 */
public final class HeapWatch extends Thread {
  private static final long SMALL = 128 << 20;

  /** More than the young generation, whose garbage needs no full collection. */
  private static final long SLACK = 40 << 20;

  private static final long MILLISECOND = 1_000_000;

  public HeapWatch() {
    setDaemon(true);
  }

  @Override
  public void run() {
    for (long limit = SMALL; ; ) {
      if (used() > limit) {
        System.gc();
        limit = Math.max(SMALL, used() + Math.max(SLACK, used() / 4));
      }
      // At the fastest allocation this is half the time to the limit, so an idle run rarely wakes.
      LockSupport.parkNanos(Math.max(20, (limit - used()) >> 18) * MILLISECOND);
    }
  }

  private static long used() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }
}
