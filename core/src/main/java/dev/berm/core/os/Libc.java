package dev.berm.core.os;

import java.util.Arrays;
import java.util.Locale;

/**
 * The C library's functions. Only integer and pointer arguments are used, which the x86-64 and
 * AArch64 conventions of Linux pass alike for fixed and variadic functions.
 */
public enum Libc {
  ACCEPT4,
  BIND,
  CHDIR,
  CHMOD,
  CLOSE,
  CONNECT,
  DUP3,
  FALLOCATE,
  FCHMOD,
  FCHOWN,
  FCNTL,
  FLOCK,
  FREMOVEXATTR,
  FSETXATTR,
  FSTATFS,
  FSYNC,
  FTRUNCATE,
  FUTIMENS,
  GETEGID,
  GETEUID,
  GETPEERNAME,
  GETPGRP,
  GETPID,
  GETRLIMIT,
  GETSOCKNAME,
  GETSOCKOPT,
  INITGROUPS,
  INOTIFY_ADD_WATCH,
  INOTIFY_INIT1,
  IOCTL,
  ISATTY,
  KILL,
  LINKAT,
  LISTEN,
  LREMOVEXATTR,
  LSETXATTR,
  MKDIRAT,
  MKNODAT,
  PIPE2,
  POLL,
  POSIX_OPENPT,
  POSIX_SPAWN,
  POSIX_SPAWN_FILE_ACTIONS_ADDDUP2,
  POSIX_SPAWN_FILE_ACTIONS_DESTROY,
  POSIX_SPAWN_FILE_ACTIONS_INIT,
  POSIX_SPAWNATTR_INIT,
  POSIX_SPAWNATTR_SETFLAGS,
  PRCTL,
  RAISE,
  RENAMEAT2,
  SETRESGID,
  SETRESUID,
  SETRLIMIT,
  SETSID,
  SETSOCKOPT,
  SHUTDOWN,
  SIGACTION,
  SOCKET,
  SOCKETPAIR,
  STATX,
  SYMLINKAT,
  SYNC,
  SYNCFS,
  UNLINKAT,
  UNLOCKPT,
  UTIMENSAT,
  WAITPID,
  _EXIT,
  COPY_FILE_RANGE(true),
  GETDENTS64(true),
  LGETXATTR(true),
  LLISTXATTR(true),
  LSEEK(true),
  PREAD(true),
  PROCESS_VM_READV(true),
  PWRITE(true),
  READ(true),
  READLINK(true),
  READLINKAT(true),
  RECVFROM(true),
  RECVMSG(true),
  SENDFILE(true),
  SENDMSG(true),
  SENDTO(true),
  SPLICE(true),
  SYSCALL(true),
  WRITE(true);

  private final boolean returnsLong;

  /** Found on first use, since a run needs half of them. Threads that race find the same. */
  @SuppressWarnings("ImmutableEnumChecker")
  private volatile long address = -1;

  Libc() {
    this(false);
  }

  Libc(boolean returnsLong) {
    this.returnsLong = returnsLong;
  }

  /** 0 if the C library has no such function. */
  long address() {
    if (address == -1) {
      try (NativeMemory memory = new NativeMemory()) {
        address = Native.find(memory.string(name().toLowerCase(Locale.ROOT)));
      }
    }
    return address;
  }

  /** The result, or minus errno. An interrupted call is repeated. */
  @SuppressWarnings("UnsafeFinalization") // the address is a function's, which is never freed
  public long attempt(long... given) {
    if (address() == 0) {
      return -Errno.ENOSYS;
    }
    long[] a = Arrays.copyOf(given, 6);
    long result;
    do {
      result = Native.call(address, returnsLong, a[0], a[1], a[2], a[3], a[4], a[5]);
    } while (result == -Errno.EINTR && this != CLOSE);
    return result;
  }

  public long call(long... arguments) throws Errno {
    return Errno.check(attempt(arguments));
  }

  /** For a non-blocking descriptor. Returns -1 for EAGAIN. */
  long callNow(long... arguments) throws Errno {
    long result = attempt(arguments);
    return result == -Errno.EAGAIN ? -1 : Errno.check(result);
  }
}
