package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Libc;
import dev.berm.core.os.Native;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.Poll;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** The descriptor through which a seccomp filter hands over system calls. */
public final class SeccompListener implements AutoCloseable {

  private static final long SEND = 0xc0182101L;
  private static final long ID_VALID = 0x40082102L;

  private static final long SET_FLAGS = 0x40082104L;
  private static final int SYNC_WAKE_UP = 1;

  private static final int GONE = 0x10 | 0x20; // POLLHUP, POLLNVAL

  static final int SMALLEST_PAGE = 4096;
  private static final int NOTICE_SIZE = 80;
  private static final int IOVECS = 32;

  private final Fd fd;
  private final boolean receiveNoticesEnd = isAtLeast(System.getProperty("os.version"), 6, 11);

  // Made once, since every call needs them. An answer may come after they are freed.
  private final NativeMemory memory = new NativeMemory();
  private final NativeMemory.Block notice = memory.block(NOTICE_SIZE);
  private final NativeMemory.Block shared = memory.block(IOVECS + SMALLEST_PAGE);

  private long shortcuts;

  public SeccompListener(Fd fd) {
    this.fd = fd;
    // From Linux 6.6, the caller and the receiver take turns on one CPU, with no wait for another.
    // trace_cache.c turns that off for a caller that has had to queue.
    Libc.IOCTL.attempt(fd.number(), SET_FLAGS, SYNC_WAKE_UP);
  }

  private static boolean isAtLeast(String release, int major, int minor) {
    int[] numbers = new int[2];
    for (int at = 0, part = 0; at < release.length() && part < 2; at++) {
      int digit = Character.digit(release.charAt(at), 10);
      if (digit < 0) {
        part++;
      } else {
        numbers[part] = numbers[part] * 10 + digit;
      }
    }
    return numbers[0] * 1000 + numbers[1] >= major * 1000 + minor;
  }

  /** Waits for a call. Empty once no process has the filter. For one thread only. */
  public Optional<SeccompNotification> receive() throws Errno {
    ByteBuffer bytes = notice.bytes();
    // Before Linux 6.11, only poll notices that the last process has gone.
    for (boolean atOnce = receiveNoticesEnd;
        atOnce || (Poll.readable(List.of(fd), Poll.FOREVER)[0] & GONE) == 0;
        atOnce = false) {
      long result =
          Native.receiveCall(fd.number(), shortcuts, notice.address(), !receiveNoticesEnd);
      if (result == 0) {
        long[] arguments = new long[6];
        for (int i = 0; i < arguments.length; i++) {
          arguments[i] = bytes.getLong(32 + 8 * i);
        }
        return Optional.of(
            new SeccompNotification(
                this, bytes.getLong(0), bytes.getInt(8), bytes.getInt(16), arguments));
      }
      if (result != -Errno.ENOENT /* the caller has gone */ && result != -Errno.EINTR) {
        throw new Errno((int) -result);
      }
    }
    return Optional.empty();
  }

  Fd descriptor() {
    return fd;
  }

  /** For the thread that receives. */
  void addShortcut(int number, int argument, int unless, String path) {
    if (shortcuts == 0) {
      shortcuts = memory.block(Native.shortcutsSize()).address();
    }
    try (NativeMemory text = new NativeMemory()) {
      Native.addShortcut(shortcuts, number, argument, unless, text.string(path));
    }
  }

  /** Up to a page of a caller's memory. */
  synchronized byte[] read(int thread, long address, int size) throws Errno {
    if (!fd.isOpen()) {
      throw new Errno(Errno.EINTR);
    }
    long here = shared.address();
    shared.bytes().putLong(0, here + IOVECS).putLong(8, size); // the local iovec
    shared.bytes().putLong(16, address).putLong(24, size); // the remote one
    Libc.PROCESS_VM_READV.call(thread, here, 1, here + 16, 1, 0);
    return shared.copy(IOVECS, size);
  }

  synchronized boolean isWaiting(long id) {
    if (!fd.isOpen()) {
      return false;
    }
    shared.bytes().putLong(0, id);
    return Libc.IOCTL.attempt(fd.number(), ID_VALID, shared.address()) == 0;
  }

  /** A caller that has gone needs no answer. */
  synchronized void answer(long id, int errno, int flags) {
    if (fd.isOpen()) {
      shared.bytes().putLong(0, id).putLong(8, 0).putInt(16, -errno).putInt(20, flags);
      Libc.IOCTL.attempt(fd.number(), SEND, shared.address());
    }
  }

  /** Calls that still wait, and all later ones, fail with ENOSYS. For the thread that receives. */
  @Override
  public synchronized void close() {
    fd.close();
    memory.close();
  }
}
