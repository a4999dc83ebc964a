package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;

/** Pseudo-terminals on Linux, and a terminal's settings as bytes for a guest's kernel. */
public final class Pty {
  private static final int TCGETS = 0x5401;
  private static final int TCSETS = 0x5402;
  private static final int TIOCGWINSZ = 0x5413;
  private static final int TIOCGPTPEER = 0x5441;
  private static final int FLAGS = 2 /* O_RDWR */ | 0x100 /* O_NOCTTY */ | Fd.CLOEXEC;

  private Pty() {}

  /** The first end is the master. */
  public static Fd.Pair open() throws Errno {
    Fd master = new Fd(Libc.POSIX_OPENPT.call(FLAGS));
    try {
      Libc.UNLOCKPT.call(master.number());
      return new Fd.Pair(master, new Fd(Libc.IOCTL.call(master.number(), TIOCGPTPEER, FLAGS)));
    } catch (Errno e) {
      master.close();
      throw e;
    }
  }

  /** Makes a terminal carry bytes unchanged in both directions. */
  public static void makeRaw(Fd terminal) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block termios = memory.bytes(modes(terminal));
      termios.bytes().putInt(0, 0).putInt(4, 0).putInt(12, 0); // c_iflag, c_oflag, c_lflag
      Libc.IOCTL.call(terminal.number(), TCSETS, termios.address());
    }
  }

  public static byte[] modes(Fd terminal) throws Errno {
    return get(terminal, TCGETS, 64);
  }

  public static byte[] size(Fd terminal) throws Errno {
    return get(terminal, TIOCGWINSZ, 8);
  }

  private static byte[] get(Fd terminal, int request, int size) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block block = memory.block(size);
      Libc.IOCTL.call(terminal.number(), request, block.address());
      return block.copy(0, size);
    }
  }
}
