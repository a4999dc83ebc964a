package dev.berm.core.os;

/** This process. */
public final class CurrentProcess {
  private CurrentProcess() {}

  public static int uid() {
    return (int) Libc.GETEUID.attempt();
  }

  public static int gid() {
    return (int) Libc.GETEGID.attempt();
  }

  public static int pid() {
    return (int) Libc.GETPID.attempt();
  }

  public static boolean hasSeccompFilter() {
    return !Darwin.HERE && Libc.PRCTL.attempt(21 /* PR_GET_SECCOMP */) != 0;
  }

  /** The highest Landlock ABI of this kernel. */
  public static int landlockAbi() throws Errno {
    return (int) Libc.SYSCALL.call(444 /* landlock_create_ruleset */, 0, 0, 1);
  }

  /** Ends the process at once. The JVM's own exit waits 300 ms for threads in native calls. */
  public static void exit(int status) {
    Libc._EXIT.attempt(status);
  }
}
