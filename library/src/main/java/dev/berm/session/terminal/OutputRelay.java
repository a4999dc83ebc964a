package dev.berm.session.terminal;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.os.EscapeFilter;
import dev.berm.os.Tty;
import java.util.concurrent.locks.LockSupport;

/** Shows what the sandbox writes to its terminal, and passes a hang-up the other way. */
final class OutputRelay {
  private final Fd sandbox;
  private final Fd user;
  private final boolean clipboard;
  private final EscapeFilter filter = new EscapeFilter();
  private final Thread copier;

  OutputRelay(Fd sandbox, Fd user, boolean clipboard) {
    this.clipboard = clipboard;
    this.sandbox = sandbox;
    this.user = user;
    this.copier = Thread.ofPlatform().daemon().name("screen").start(this::copy);
  }

  private void copy() {
    byte[] text = new byte[1 << 14];
    try {
      while (Poll.readableBeforeHangUp(sandbox, user)) {
        int count = sandbox.read(text, 0, text.length);
        if (count == 0) {
          return;
        }
        byte[] shown = clipboard ? text : filter.pass(text, count);
        show(shown, clipboard ? count : shown.length);
      }
      sandbox.disconnect();
    } catch (Errno ended) {
      return; // EIO is how a terminal says that its other end has closed
    }
  }

  private void show(byte[] text, int count) {
    try {
      boolean doubled = new Tty(user).modes().addsCarriageReturns();
      int kept = 0;
      for (int i = 0; i < count; i++) {
        if (!doubled || text[i] != '\r' || i + 1 == count || text[i + 1] != '\n') {
          text[kept++] = text[i];
        }
      }
      user.write(text, 0, kept);
    } catch (Errno unwritable) {
      return; // drop it and read on, or the command would block
    }
  }

  /** Lets what a stopping program wrote last, such as leaving its full screen, reach the user. */
  void drain() {
    try {
      boolean waiting = true;
      for (int round = 0; waiting && round < 50; round++) {
        waiting = Poll.one(sandbox, Poll.READ, 0);
        LockSupport.parkNanos(10_000_000);
      }
    } catch (Errno ended) {
      return;
    }
  }

  /** Waits for the last output, which comes once nothing holds the sandbox's end. */
  void await() {
    try {
      copier.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  boolean hasRefusedClipboard() {
    return filter.hasRefusedClipboard();
  }
}
