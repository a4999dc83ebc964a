package dev.berm.session.terminal;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.os.Tty;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * Relays between the user's terminal and the sandbox's own. The sandbox never holds the user's, so
 * it cannot type into it, signal the jobs on it, or read it once Berm has let go.
 */
public final class Terminal implements AutoCloseable {
  private static final long RECENT_NANOS = 2_000_000_000L;
  private static final int UNREAD_MILLIS = 300;

  private final Fd keyboard;
  private final Tty user;
  private final Fd.Pair inner;
  private final Fd.Pair wake;
  private final OutputRelay relay;
  private final Map<Byte, Long> lastTyped = new ConcurrentHashMap<>();
  private volatile Tty.Modes usersModes;
  private volatile boolean claimed;
  private boolean closed;
  private volatile Runnable onUnreadLine = () -> {};

  /**
   * Takes over both ends of the sandbox's terminal. Some standard stream must be a terminal.
   *
   * @param clipboard whether the sandbox may use the clipboard, for which its output passes
   *     unfiltered
   */
  public Terminal(Fd.Pair inner, boolean clipboard) throws IOException {
    this.inner = inner;
    this.keyboard = firstTerminal(0, 2, 1);
    this.user = new Tty(keyboard);
    this.usersModes = user.modes();
    this.wake = Fd.pipe();
    // From the background, the modes are those of whatever has the terminal, such as a prompt.
    if (user.isForeground() && (isInteractive() || usersModes.editsLines())) {
      new Tty(inner.second()).set(usersModes);
    }
    resize();
    this.relay = new OutputRelay(inner.first(), firstTerminal(1, 2, 0), clipboard);
    Thread.ofPlatform().daemon().name("keyboard").start(this::copyInput);
  }

  public static boolean isPresent() {
    return isTerminal(0) || isTerminal(1) || isTerminal(2);
  }

  /** In a pipeline another program may want the keys, so Berm waits until its command asks. */
  public static boolean isInteractive() {
    return isTerminal(0) && isTerminal(1);
  }

  private static boolean isTerminal(int stream) {
    return Tty.isTerminal(Fd.standard(stream));
  }

  private static Fd firstTerminal(int... streams) {
    for (int stream : streams) {
      if (isTerminal(stream)) {
        return Fd.standard(stream);
      }
    }
    throw new IllegalStateException("no stream is a terminal");
  }

  /** The command's standard streams: Berm's own, with the inner terminal in place of the user's. */
  public List<Fd> streams() {
    return IntStream.range(0, 3)
        .mapToObj(i -> isTerminal(i) ? inner.second() : Fd.standard(i))
        .toList();
  }

  public void resize() {
    user.copySizeTo(new Tty(inner.first()));
  }

  public boolean isForeground() {
    return user.isForeground();
  }

  public boolean isClaimed() {
    return claimed;
  }

  /** Starts passing every key to the sandbox, if Berm is in the foreground. */
  public synchronized boolean claim() {
    try {
      if (closed || !user.isForeground()) {
        claimed = false;
      } else {
        if (!claimed) {
          usersModes = user.modes();
          passTypedAhead();
        }
        user.set(relayModes());
        claimed = true;
      }
      wake.second().write(new byte[1]);
    } catch (IOException hungUp) {
      claimed = false;
    }
    resize();
    return claimed;
  }

  /** The rest of a pipeline prints to this terminal too, and needs its line ends translated. */
  private Tty.Modes relayModes() {
    return isTerminal(1) ? usersModes.rawInput().rawOutput() : usersModes.rawInput();
  }

  /**
   * What to do when a typed line is left unread while Berm has not claimed the terminal. An event
   * loop reads only once it has input, so it would never ask for the keyboard.
   */
  public void onUnreadLine(Runnable action) {
    onUnreadLine = action;
  }

  /** A Ctrl-D that was typed before the switch to raw mode would turn into a NUL byte. */
  private void passTypedAhead() throws IOException {
    byte[] line = new byte[4096];
    for (int room = line.length;
        room > 0 && usersModes.editsLines() && Poll.one(keyboard, Poll.READ, 0); ) {
      int count = keyboard.read(line, 0, room);
      inner.first().write(line, 0, count);
      if (count == 0 || (line[count - 1] != '\n' && count < room)) {
        inner.first().write(new byte[] {usersModes.endKey()});
      }
      room -= Math.max(count, 64);
    }
  }

  /** Gives the terminal back as it was found, unless another program has set its modes since. */
  public synchronized boolean release() {
    boolean was = claimed;
    claimed = false;
    try {
      if (was) {
        wake.second().write(new byte[1]);
        if (user.modes().sameAs(relayModes())) {
          user.set(usersModes);
        }
      }
      return was;
    } catch (IOException hungUp) {
      return false;
    }
  }

  /** Whether the user has just pressed Ctrl-C, or whatever key they have for it. */
  public boolean sawInterruptKey() {
    return wasJustTyped(usersModes.interruptKey());
  }

  public boolean sawSuspendKey() {
    return wasJustTyped(usersModes.suspendKey());
  }

  private boolean wasJustTyped(byte key) {
    Long when = lastTyped.remove(key);
    return when != null && System.nanoTime() - when < RECENT_NANOS;
  }

  private void copyInput() {
    byte[] keys = new byte[4096];
    try {
      while (true) {
        int[] ready =
            Poll.readable(
                claimed || isTerminal(0) ? List.of(wake.first(), keyboard) : List.of(wake.first()),
                Poll.FOREVER);
        if (ready[0] != 0) {
          wake.first().read(keys, 0, keys.length);
        } else if (claimed) {
          int count = keyboard.read(keys, 0, keys.length);
          if (count == 0) {
            return;
          }
          lastTyped.put(keys[count - 1], System.nanoTime());
          inner.first().write(keys, 0, count);
        } else if (!Poll.one(wake.first(), Poll.READ, UNREAD_MILLIS)
            && user.isForeground()
            && user.modes().editsLines()
            && Poll.one(keyboard, Poll.READ, 0)) {
          onUnreadLine.run();
        }
      }
    } catch (IOException hungUp) {
      claimed = false;
    }
  }

  /** Lets what a stopping program wrote last reach the user. */
  public void drain() {
    relay.drain();
  }

  /** Call this after {@link #close}. */
  public boolean hasRefusedClipboard() {
    return relay.hasRefusedClipboard();
  }

  /** Call this once the sandbox has ended. It waits for the last output. */
  @Override
  public void close() {
    inner.second().close();
    relay.await();
    synchronized (this) {
      closed = true; // a line typed ahead now is the shell's
      release();
    }
  }
}
