package dev.berm.core.os;

import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.Arrays;

/** An open descriptor. Close it only when no other thread can still use it. */
public final class Fd implements AutoCloseable {
  public static final int CLOEXEC = 0x80000;
  public static final int NONBLOCK = 0x800;

  /** The two ends of a pipe or a socket pair. */
  public record Pair(Fd first, Fd second) implements AutoCloseable {
    @Override
    public void close() {
      first.close();
      second.close();
    }
  }

  private volatile int number;

  public Fd(long number) {
    this.number = (int) number;
  }

  /** Standard input, output or error: 0, 1 or 2. */
  public static Fd standard(int stream) {
    return new Fd(stream);
  }

  /** A pipe; the first end reads. */
  public static Pair pipe() throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block ends = memory.block(8);
      Libc.PIPE2.call(ends.address(), CLOEXEC);
      return pair(ends);
    }
  }

  static Pair pair(NativeMemory.Block ends) {
    return new Pair(new Fd(ends.bytes().getInt(0)), new Fd(ends.bytes().getInt(4)));
  }

  public int number() {
    return number;
  }

  /** Returns 0 at the end. Waits for data even if the descriptor is non-blocking. */
  public int read(byte[] into, int offset, int length) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block block = memory.block(length);
      int count = transfer(Libc.READ, block.address(), length, Poll.READ);
      block.copyTo(0, into, offset, count);
      return count;
    }
  }

  /** For a non-blocking descriptor. Returns 0 at the end, and -1 if nothing is waiting. */
  public int readNow(byte[] into, int offset, int length) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block block = memory.block(length);
      int count = (int) Libc.READ.callNow(number, block.address(), length);
      if (count > 0) {
        block.bytes().get(0, into, offset, count);
      }
      return count;
    }
  }

  /** For a non-blocking descriptor. Returns how much it took, or -1 if it has no room. */
  public int writeNow(byte[] bytes, int offset, int length) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block block = memory.bytes(Arrays.copyOfRange(bytes, offset, offset + length));
      return (int) Libc.WRITE.callNow(number, block.address(), length);
    }
  }

  /** The bytes that wait in a pipe. */
  public int available() throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block count = memory.integer(0);
      Libc.IOCTL.call(number, 0x541b /* FIONREAD */, count.address());
      return count.bytes().getInt(0);
    }
  }

  /** Part of a regular file, read by position. Closing the stream leaves this open. */
  public InputStream stream(long start, long length) {
    return new InputStream() {
      private long done;

      @Override
      public int read() throws Errno {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
      }

      @Override
      public int read(byte[] into, int offset, int most) throws Errno {
        int wanted = (int) Math.min(Math.min(most, 1 << 16), length - done);
        if (wanted <= 0) {
          return most == 0 ? 0 : -1;
        }
        try (NativeMemory memory = new NativeMemory()) {
          NativeMemory.Block block = memory.block(wanted);
          int count = (int) Libc.PREAD.call(number, block.address(), wanted, start + done);
          block.copyTo(0, into, offset, count);
          done += count;
          return count == 0 ? -1 : count;
        }
      }
    };
  }

  /** Reads to the end, but no more than a limit. */
  public byte[] readUpTo(int limit) throws Errno {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    byte[] part = new byte[1 << 12]; // most files that Berm reads are small
    while (all.size() < limit) {
      part = all.size() < part.length || part.length > 1 << 12 ? part : new byte[1 << 15];
      int count = read(part, 0, Math.min(part.length, limit - all.size()));
      if (count == 0) {
        break;
      }
      all.write(part, 0, count);
    }
    return all.toByteArray();
  }

  public void write(byte[] bytes) throws Errno {
    write(bytes, 0, bytes.length);
  }

  public void write(byte[] bytes, int offset, int length) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block block =
          memory.bytes(
              length == bytes.length ? bytes : Arrays.copyOfRange(bytes, offset, offset + length));
      for (int done = 0; done < length; ) {
        done += transfer(Libc.WRITE, block.address() + done, length - done, Poll.WRITE);
      }
    }
  }

  private int transfer(Libc call, long address, int length, int readiness) throws Errno {
    while (true) {
      int count = (int) call.callNow(number, address, length);
      if (count >= 0) {
        return count;
      }
      Poll.one(this, readiness, Poll.FOREVER);
    }
  }

  /** Waits until the file is on the disk, unless its file system has no way to tell. */
  public void flush() throws Errno {
    long result = Libc.FSYNC.attempt(number);
    if (result < 0 && result != -Errno.EINVAL && result != -Errno.EOPNOTSUPP) {
      throw new Errno((int) -result, "flush the disk");
    }
  }

  public boolean isOpen() {
    return number >= 0;
  }

  public boolean isOpenForReading() throws Errno {
    return (Libc.FCNTL.call(number, 3 /* F_GETFL */) & 3) != 1;
  }

  public boolean isOpenForWriting() throws Errno {
    return (Libc.FCNTL.call(number, 3 /* F_GETFL */) & 3) != 0;
  }

  public void closeOnExec() {
    Libc.FCNTL.attempt(number, 2 /* F_SETFD */, 1 /* FD_CLOEXEC */);
  }

  public void setNonBlocking() throws Errno {
    Libc.FCNTL.call(number, 4 /* F_SETFL */, NONBLOCK);
  }

  /** Takes an exclusive lock that lasts until this descriptor closes, unless someone holds it. */
  public boolean tryLock() {
    return Libc.FLOCK.attempt(number, 2 | 4 /* LOCK_EX | LOCK_NB */) == 0;
  }

  /** Like {@link #tryLock}, but waits. */
  public void lock() throws Errno {
    Libc.FLOCK.call(number, 2 /* LOCK_EX */);
  }

  /** Takes a shared lock, or turns the exclusive one into that. It waits for another's. */
  public void lockShared() throws Errno {
    Libc.FLOCK.call(number, 1 /* LOCK_SH */);
  }

  /** Whether someone holds the exclusive lock. Those who only ask do not disturb each other. */
  public boolean isLocked() {
    return Libc.FLOCK.attempt(number, 1 | 4 /* LOCK_SH | LOCK_NB */) == -Errno.EAGAIN;
  }

  /** A second descriptor of the same open file, which no child inherits. */
  public Fd duplicate() throws Errno {
    return new Fd(Libc.FCNTL.call(number, 1030 /* F_DUPFD_CLOEXEC */, 3));
  }

  /** dup3(2): makes this descriptor refer to another's open file. */
  public void redirect(Fd to) throws Errno {
    Libc.DUP3.call(to.number, number, 0);
  }

  /** Gives the descriptor up to an owner that will close it. */
  public synchronized void release() {
    number = -1;
  }

  @Override
  public synchronized void close() {
    if (number >= 0) {
      Libc.CLOSE.attempt(number);
      number = -1;
    }
  }
}
