package dev.berm.os;

import dev.berm.core.os.Darwin;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import java.util.stream.Stream;

/** The signals that Berm relays, with their numbers on Linux. */
public enum Signal {
  HUP(1),
  INT(2),
  QUIT(3),
  USR1(10),
  TERM(15),
  CONT(18),
  TSTP(20),
  TTIN(21),
  TTOU(22),
  WINCH(28);

  private static final int ACTION_SIZE = 256;

  private final int number;

  Signal(int number) {
    this.number = number;
  }

  /** By its number on this system. */
  public static Signal of(int number) {
    return Stream.of(values())
        .filter(signal -> signal.number() == number)
        .findFirst()
        .orElseThrow();
  }

  /** On this system. */
  public int number() {
    return Darwin.HERE ? Darwin.signal(number) : number;
  }

  /** Runs an action, on a new thread, whenever this process gets the signal. */
  public void handle(Runnable action) {
    SignalRelay.INSTANCE.on(number(), action);
  }

  public void send(long process) {
    Libc.KILL.attempt(process, number());
  }

  /** Gives the signal its default effect again. */
  public void reset() {
    try (NativeMemory memory = new NativeMemory()) {
      Libc.SIGACTION.attempt(number(), memory.block(ACTION_SIZE).address(), 0);
    }
  }

  /**
   * Lets the signal have its default effect on this process, and optionally on the rest of its
   * process group. For a stop signal, this returns when the process is continued.
   */
  public void raiseDefault(boolean withGroup) {
    try (NativeMemory memory = new NativeMemory()) {
      long saved = memory.block(ACTION_SIZE).address();
      NativeMemory.Block ignore = memory.block(ACTION_SIZE);
      ignore.bytes().putLong(1 /* SIG_IGN */);
      Libc.SIGACTION.attempt(number(), ignore.address(), saved);
      if (withGroup) {
        Libc.KILL.attempt(0, number());
      }
      reset();
      // raise, unlike kill, signals this thread, which then goes no further until continued.
      Libc.RAISE.attempt(number());
      Libc.SIGACTION.attempt(number(), saved, 0);
    }
  }
}
