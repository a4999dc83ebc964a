package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import java.util.Optional;

/** The terminal requests that also work on macOS. */
public final class Tty {
  private static final int TCFLSH = 0x540b;
  private static final int TIOCGPGRP = 0x540f;
  private static final int TIOCGWINSZ = 0x5413;
  private static final int TIOCSWINSZ = 0x5414;

  /** In characters. */
  public record Size(int rows, int columns) {}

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

  /** Empty if this is no terminal, or nobody has given it a size. */
  public Optional<Size> size() {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block block = memory.block(8);
      boolean known = Libc.IOCTL.attempt(fd.number(), TIOCGWINSZ, block.address()) == 0;
      Size size = new Size(block.bytes().getChar(0), block.bytes().getChar(2));
      return known && size.rows() > 0 && size.columns() > 0 ? Optional.of(size) : Optional.empty();
    }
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
