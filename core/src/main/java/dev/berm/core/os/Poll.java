package dev.berm.core.os;

import java.util.Arrays;
import java.util.List;

/** Waits for descriptors. */
public final class Poll {
  public static final int READ = 1;
  public static final int WRITE = 4;
  public static final int FOREVER = -1;
  public static final int HANG_UP = 0x10;

  private Poll() {}

  /** Whether the descriptor became ready, failed or hung up in time. */
  public static boolean one(Fd fd, int events, int millis) throws Errno {
    return many(List.of(fd), new int[] {events}, millis)[0] != 0;
  }

  public static int[] readable(List<Fd> fds, int millis) throws Errno {
    int[] events = new int[fds.size()];
    Arrays.fill(events, READ);
    return many(fds, events, millis);
  }

  /** What happened to each descriptor. One with no events asked for is left out of the wait. */
  public static int[] many(List<Fd> fds, int[] events, int millis) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      long[] entries = new long[events.length]; // struct pollfd, little-endian
      for (int i = 0; i < events.length; i++) {
        int fd = events[i] == 0 ? -1 : fds.get(i).number();
        entries[i] = (long) events[i] << 32 | (fd & 0xffffffffL);
      }
      NativeMemory.Block table = memory.longs(entries);
      Libc.POLL.call(table.address(), events.length, millis);
      byte[] results = table.copy(0, 8 * events.length);
      int[] happened = new int[events.length];
      for (int i = 0; i < events.length; i++) {
        happened[i] = (results[8 * i + 6] & 0xff) | results[8 * i + 7] << 8;
      }
      return happened;
    }
  }
}
