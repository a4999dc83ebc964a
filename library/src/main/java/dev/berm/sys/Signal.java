package dev.berm.sys;

import java.lang.reflect.Proxy;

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

  public int number() {
    return number;
  }

  /** Runs an action, on a new thread, whenever this process gets the signal. */
  public void handle(Runnable action) {
    // By reflection, because javac has no way to silence its warning about sun.misc.Signal.
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      Object proxy =
          Proxy.newProxyInstance(
              Signal.class.getClassLoader(),
              new Class<?>[] {handler},
              (_, _, _) -> {
                action.run();
                return null;
              });
      signal
          .getMethod("handle", signal, handler)
          .invoke(null, signal.getConstructor(String.class).newInstance(name()), proxy);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot handle SIG" + name(), e);
    }
  }

  /** Gives the signal its default effect again. */
  public void reset() {
    try (Memory memory = new Memory()) {
      Libc.SIGACTION.attempt(number, memory.block(ACTION_SIZE).address(), 0);
    }
  }

  /**
   * Lets the signal have its default effect on this process, and optionally on the rest of its
   * process group. For a stop signal, this returns when the process is continued.
   */
  public void suffer(boolean withGroup) {
    try (Memory memory = new Memory()) {
      long saved = memory.block(ACTION_SIZE).address();
      Memory.Block ignore = memory.block(ACTION_SIZE);
      ignore.bytes().putLong(1 /* SIG_IGN */);
      Libc.SIGACTION.attempt(number, ignore.address(), saved);
      if (withGroup) {
        Libc.KILL.attempt(0, number);
      }
      reset();
      Libc.RAISE.attempt(number); // to this very thread, so that it goes no further until continued
      Libc.SIGACTION.attempt(number, saved, 0);
    }
  }
}
