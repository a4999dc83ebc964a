package dev.berm.core.os;

import java.util.List;

/** A host process that Berm started. */
public final class ChildProcess {
  private final int pid;
  private boolean ended;
  private boolean succeeded;

  /** Takes a child that is already running. */
  public ChildProcess(int pid) {
    this.pid = pid;
  }

  /**
   * Starts a program by its absolute path, with an empty environment and in a session of its own,
   * where the terminal's signals do not reach it. The descriptors become 0, 1, 2 and so on.
   */
  public static ChildProcess start(List<String> arguments, List<Fd> fds) throws Errno {
    return start(arguments, List.of(), fds);
  }

  /** The same, with variables as NAME=VALUE. */
  public static ChildProcess start(List<String> arguments, List<String> variables, List<Fd> fds)
      throws Errno {
    return spawn(arguments, variables, fds, 0x80 /* POSIX_SPAWN_SETSID */);
  }

  /** Starts one in this process group, to share the terminal. {@link #kill} misses it. */
  public static ChildProcess startInThisGroup(List<String> argv, List<String> envp, List<Fd> fds)
      throws Errno {
    return spawn(argv, envp, fds, 0);
  }

  private static ChildProcess spawn(
      List<String> arguments, List<String> variables, List<Fd> fds, int flags) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      long actions = memory.block(256).address();
      long attributes = memory.block(512).address();
      Libc.POSIX_SPAWNATTR_INIT.call(attributes);
      Libc.POSIX_SPAWNATTR_SETFLAGS.call(attributes, flags | 0x08 /* SETSIGMASK */);
      Libc.POSIX_SPAWN_FILE_ACTIONS_INIT.call(actions);
      // No source is overwritten before its turn: the JVM holds descriptors 0 to 3 itself.
      for (int i = 0; i < fds.size(); i++) {
        Libc.POSIX_SPAWN_FILE_ACTIONS_ADDDUP2.call(actions, fds.get(i).number(), i);
      }
      NativeMemory.Block pid = memory.integer(0);
      long error =
          Libc.POSIX_SPAWN.call(
              pid.address(),
              memory.string(arguments.getFirst()),
              actions,
              attributes,
              memory.strings(arguments),
              memory.strings(variables));
      Libc.POSIX_SPAWN_FILE_ACTIONS_DESTROY.call(actions);
      if (error != 0) {
        throw new Errno((int) error);
      }
      return new ChildProcess(pid.bytes().getInt(0));
    }
  }

  public int pid() {
    return pid;
  }

  /** Ends it, and whatever it started in its process group. */
  public synchronized void kill() {
    if (!ended) {
      Libc.KILL.attempt(-pid, 9 /* SIGKILL */);
      await();
    }
  }

  public synchronized void await() {
    if (!ended) {
      try (NativeMemory memory = new NativeMemory()) {
        NativeMemory.Block status = memory.integer(-1);
        Libc.WAITPID.attempt(pid, status.address(), 0);
        succeeded = status.bytes().getInt(0) == 0;
      }
      ended = true;
    }
  }

  /** Waits, and returns whether it exited with status 0. */
  public synchronized boolean succeeded() {
    await();
    return succeeded;
  }
}
