package dev.berm.os;

import dev.berm.core.os.Libc;
import java.io.IOException;
import java.util.concurrent.FutureTask;

/**
 * Does one task as root, in a process whose saved user id is 0. Linux keeps ids for each thread,
 * and only the C library's wrappers change those of all. So the rest of Berm stays the user.
 */
public final class RootThread {
  private static final boolean ARM = System.getProperty("os.arch").equals("aarch64");
  private static final int SETRESUID = ARM ? 147 : 117;
  private static final int SETRESGID = ARM ? 149 : 119;

  /** The processes and threads that it starts are root's too. */
  public interface Task<T> {
    T run() throws IOException;
  }

  private RootThread() {}

  public static boolean isPossible() {
    try {
      return call(() -> true);
    } catch (IOException _) {
      return false;
    }
  }

  public static <T> T call(Task<T> task) throws IOException {
    FutureTask<T> result =
        new FutureTask<>(() -> {
          Libc.SYSCALL.call(SETRESUID, 0, 0, 0);
          Libc.SYSCALL.call(SETRESGID, 0, 0, 0);
          return task.run();
        });
    Threads.awaitEnd(Thread.ofPlatform().name("berm-root").start(result));
    if (result.state() == FutureTask.State.SUCCESS) {
      return result.resultNow();
    }
    switch (result.exceptionNow()) {
      case IOException e -> throw e;
      case RuntimeException e -> throw e;
      case Throwable e -> throw new IllegalStateException(e);
    }
  }
}
