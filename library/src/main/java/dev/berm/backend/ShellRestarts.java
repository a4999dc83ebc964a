package dev.berm.backend;

import dev.berm.core.os.Errno;
import dev.berm.os.SeccompNotification;
import java.util.Set;

/**
 * Keeps a background job's end from failing a shell's intercepted calls. Until Berm has received a
 * call, a signal makes it fail with EINTR, unless the handler asks for restarts. Bash's handler for
 * SIGCHLD does, but not that of these shells, in which "[ -f x ]" would at times be false. They
 * wait for jobs in sigsuspend, which is never restarted, so nothing else changes for them.
 */
public final class ShellRestarts {
  public static final String CALL = "rt_sigaction";

  private static final Set<String> SHELLS = Set.of("dash", "ash", "busybox");
  private static final int FLAGS_OFFSET = 8;
  private static final long RESTART = 0x10000000;

  private ShellRestarts() {}

  /** The filter hands over only the calls for SIGCHLD. */
  public static void ask(SeccompNotification call) throws Errno {
    long action = call.argument(1);
    if (action != 0 && SHELLS.contains(call.locate("exe").name())) {
      call.setNumberAt(action + FLAGS_OFFSET, call.numberAt(action + FLAGS_OFFSET) | RESTART);
    }
  }
}
