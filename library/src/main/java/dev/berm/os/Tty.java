package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;

/** The terminal requests that also work on macOS. */
public final class Tty {
  private static final int TCFLSH = 0x540b;
  private static final int TIOCGPGRP = 0x540f;
  private static final int TIOCSWINSZ = 0x5414;

  private final Fd fd;

  public Tty(Fd fd) {
    this.fd = fd;
  }

  public static boolean isTerminal(Fd fd) {
    return Libc.ISATTY.attempt(fd.number()) == 1;
  }

  /** Drops what was typed and has not been read, half a line included. */
  public void discardInput() throws Errno {
    Libc.IOCTL.call(fd.number(), TCFLSH, 0 /* TCIFLUSH */);
  }

  public void resize(int rows, int columns) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block size = memory.block(8);
      size.bytes().putShort((short) rows).putShort((short) columns);
      Libc.IOCTL.call(fd.number(), TIOCSWINSZ, size.address());
    }
  }

  /** Whether Berm may read this terminal and change its modes without being stopped. */
  public boolean isForeground() {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block group = memory.integer(0);
      // Job control applies to the controlling terminal only, and the call fails on any other.
      return Libc.IOCTL.attempt(fd.number(), TIOCGPGRP, group.address()) < 0
          || group.bytes().getInt(0) == Libc.GETPGRP.attempt();
    }
  }
}
