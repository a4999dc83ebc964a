package dev.berm.os;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;

/** The operations on an open file that confinement does not need, and so {@link Fd} lacks. */
public final class OpenFiles {
  private OpenFiles() {}

  /** On Linux: false for a socket, and for a pipe that has no name. */
  public static boolean hasPath(Fd file) {
    return NoFollowFiles.readLink(
            FilePath.of("/proc/" + CurrentProcess.pid() + "/fd/" + file.number()))
        .map(target -> target.startsWith("/"))
        .orElse(true);
  }

  /**
   * Whether no descriptor or mapping can write this file, which is when the kernel grants a lease
   * on it. A lease that is broken meanwhile sends a signal, so F_SETSIG chooses SIGURG, which the
   * JVM ignores.
   */
  public static boolean hasNoWriter(Fd file) {
    return Libc.FCNTL.attempt(file.number(), 10 /* F_SETSIG */, 23 /* SIGURG */) == 0
        && Libc.FCNTL.attempt(file.number(), 1024 /* F_SETLEASE */, 0 /* F_RDLCK */) == 0
        && Libc.FCNTL.attempt(file.number(), 1024 /* F_SETLEASE */, 2 /* F_UNLCK */) == 0;
  }

  /** Takes up room on the disk, where the file system can do that without writing. */
  public static void reserve(Fd file, long size) throws Errno {
    long result = Libc.FALLOCATE.attempt(file.number(), 0, 0, size);
    if (result == -Errno.ENOSPC || result == -Errno.EDQUOT) {
      throw new Errno((int) -result);
    }
  }

  /** Writes over the first bytes of a file. */
  public static void writeAtStart(Fd file, byte[] bytes) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      if (Libc.PWRITE.call(file.number(), memory.bytes(bytes).address(), bytes.length, 0)
          < bytes.length) {
        throw new Errno(Errno.EIO);
      }
    }
  }

  public static void truncate(Fd file, long size) throws Errno {
    Libc.FTRUNCATE.call(file.number(), size);
  }
}
