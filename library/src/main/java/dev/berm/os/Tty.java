package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A terminal's modes and size. */
public final class Tty {
  private static final int TCGETS = 0x5401;
  private static final int TCSETSW = 0x5403;
  private static final int TCSETSF = 0x5404;
  private static final int TIOCGPGRP = 0x540f;
  private static final int TIOCGWINSZ = 0x5413;
  private static final int TIOCSWINSZ = 0x5414;

  /** On macOS, that system's own structure follows. */
  private static final int MODES_SIZE = 128;

  /** The kernel's termios structure. */
  public static final class Modes {
    private static final int KEYS = 17;

    private final byte[] termios;

    private Modes(byte[] termios) {
      this.termios = termios;
    }

    /** These modes with no echo, line editing, signal keys or translation of input. */
    public Modes rawInput() {
      ByteBuffer raw = ByteBuffer.wrap(termios.clone()).order(ByteOrder.nativeOrder());
      raw.putInt(0, raw.getInt(0) & ~0x5eb); // IGNBRK BRKINT PARMRK ISTRIP INLCR IGNCR ICRNL IXON
      raw.putInt(12, raw.getInt(12) & ~0x804b); // ISIG ICANON ECHO ECHONL IEXTEN
      raw.put(KEYS + 5, (byte) 0).put(KEYS + 6, (byte) 1); // VTIME, VMIN
      return new Modes(raw.array());
    }

    public Modes rawOutput() {
      ByteBuffer raw = ByteBuffer.wrap(termios.clone()).order(ByteOrder.nativeOrder());
      return new Modes(raw.putInt(4, raw.getInt(4) & ~1 /* OPOST */).array());
    }

    public boolean sameAs(Modes other) {
      return Arrays.equals(termios, other.termios);
    }

    /** Whether the terminal itself turns a line feed into a carriage return and a line feed. */
    public boolean addsCarriageReturns() {
      return (ByteBuffer.wrap(termios).order(ByteOrder.nativeOrder()).getInt(4) & 5) == 5;
    }

    public byte interruptKey() {
      return termios[KEYS];
    }

    public byte endKey() {
      return termios[KEYS + 4];
    }

    public boolean editsLines() {
      return (ByteBuffer.wrap(termios).order(ByteOrder.nativeOrder()).getInt(12) & 2) != 0;
    }

    public byte suspendKey() {
      return termios[KEYS + 10];
    }
  }

  private final Fd fd;

  public Tty(Fd fd) {
    this.fd = fd;
  }

  public static boolean isTerminal(Fd fd) {
    try (NativeMemory memory = new NativeMemory()) {
      return Libc.IOCTL.attempt(fd.number(), TCGETS, memory.block(MODES_SIZE).address()) == 0;
    }
  }

  public Modes modes() throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block termios = memory.block(MODES_SIZE);
      Libc.IOCTL.call(fd.number(), TCGETS, termios.address());
      return new Modes(termios.copy(0, MODES_SIZE));
    }
  }

  public void set(Modes modes) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      Libc.IOCTL.call(fd.number(), TCSETSW, memory.bytes(modes.termios).address());
    }
  }

  /** Drops what was typed and has not been read, half a line included. */
  public void discardInput() throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      Libc.IOCTL.call(fd.number(), TCSETSF, memory.bytes(modes().termios).address());
    }
  }

  public void resize(int rows, int columns) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block size = memory.block(8);
      size.bytes().putShort((short) rows).putShort((short) columns);
      Libc.IOCTL.call(fd.number(), TIOCSWINSZ, size.address());
    }
  }

  public void copySizeTo(Tty other) {
    try (NativeMemory memory = new NativeMemory()) {
      long size = memory.block(8).address();
      if (Libc.IOCTL.attempt(fd.number(), TIOCGWINSZ, size) == 0) {
        Libc.IOCTL.attempt(other.fd.number(), TIOCSWINSZ, size);
      }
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
