package dev.berm.sys;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** The descriptor through which a seccomp filter hands over system calls. */
public final class SeccompListener implements AutoCloseable {
  private static final long RECEIVE = 0xc0502100L;
  private static final long SEND = 0xc0182101L;
  private static final long ID_VALID = 0x40082102L;
  private static final long SET_FLAGS = 0x40082104L;
  private static final int SYNC_WAKE_UP = 1;
  private static final int GONE = 0x10 | 0x20; // POLLHUP, POLLNVAL

  private final Fd fd;

  public SeccompListener(Fd fd) {
    this.fd = fd;
    // From Linux 6.6, the caller and the receiver take turns on one CPU, with no wait for another.
    Libc.IOCTL.attempt(fd.number(), SET_FLAGS, SYNC_WAKE_UP);
  }

  /** Waits for a call. Empty once no process has the filter. For one thread only. */
  public Optional<WaitingCall> receive() throws Errno {
    // Before Linux 6.11, only poll notices that the last process has gone.
    while ((Poll.readable(List.of(fd), Poll.FOREVER)[0] & GONE) == 0) {
      try (Memory memory = new Memory()) {
        Memory.Block notice = memory.block(80);
        long result = Libc.IOCTL.attempt(fd.number(), RECEIVE, notice.address());
        if (result == 0) {
          ByteBuffer bytes = notice.bytes();
          long[] arguments = new long[6];
          for (int i = 0; i < arguments.length; i++) {
            arguments[i] = bytes.getLong(32 + 8 * i);
          }
          return Optional.of(
              new WaitingCall(
                  this, bytes.getLong(0), bytes.getInt(8), bytes.getInt(16), arguments));
        }
        if (result != -Errno.ENOENT) { // which means that a signal took the caller away
          throw new Errno((int) -result);
        }
      }
    }
    return Optional.empty();
  }

  synchronized boolean isWaiting(long id) {
    try (Memory memory = new Memory()) {
      Memory.Block block = memory.block(8);
      block.bytes().putLong(id);
      return Libc.IOCTL.attempt(fd.number(), ID_VALID, block.address()) == 0;
    }
  }

  /** A caller that has gone needs no answer. */
  synchronized void answer(long id, long value, int errno, int flags) {
    try (Memory memory = new Memory()) {
      Memory.Block block = memory.block(24);
      block.bytes().putLong(id).putLong(value).putInt(-errno).putInt(flags);
      Libc.IOCTL.attempt(fd.number(), SEND, block.address());
    }
  }

  /** Calls that still wait, and all later ones, fail with ENOSYS. */
  @Override
  public synchronized void close() {
    fd.close();
  }
}
