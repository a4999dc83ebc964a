package dev.berm.sys;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Locale;

/**
 * The C library's functions, all called through one method handle: each further signature would add
 * about 11 ms to every start. Only integer and pointer arguments are used, which the x86-64 and
 * AArch64 conventions of Linux pass alike for fixed and variadic functions.
 */
@SuppressWarnings("restricted")
enum Libc {
  ACCEPT4,
  BIND,
  CLOSE,
  CONNECT,
  DUP3,
  FCNTL,
  FLOCK,
  GETEGID,
  GETEUID,
  GETPGRP,
  GETPID,
  GETRLIMIT,
  GETSOCKNAME,
  GETSOCKOPT,
  IOCTL,
  KILL,
  LISTEN,
  MKDIRAT,
  PIPE2,
  POLL,
  POSIX_SPAWN,
  POSIX_SPAWN_FILE_ACTIONS_ADDDUP2,
  POSIX_SPAWN_FILE_ACTIONS_DESTROY,
  POSIX_SPAWN_FILE_ACTIONS_INIT,
  POSIX_SPAWNATTR_INIT,
  POSIX_SPAWNATTR_SETFLAGS,
  PRCTL,
  RAISE,
  RENAMEAT2,
  SETRLIMIT,
  SETSOCKOPT,
  SHUTDOWN,
  SIGACTION,
  SOCKET,
  SOCKETPAIR,
  STATX,
  UNLINKAT,
  WAITPID,
  _EXIT,
  GETDENTS64(true),
  READ(true),
  READLINK(true),
  RECVFROM(true),
  RECVMSG(true),
  SENDMSG(true),
  SENDTO(true),
  SPLICE(true),
  STRERROR(true),
  SYSCALL(true),
  WRITE(true);

  private static final MethodHandle CALL = handle();

  private final boolean returnsLong;

  @SuppressWarnings("ImmutableEnumChecker") // an address of length zero
  private final MemorySegment address;

  Libc() {
    this(false);
  }

  Libc(boolean returnsLong) {
    this.returnsLong = returnsLong;
    this.address =
        Linker.nativeLinker()
            .defaultLookup()
            .find(name().toLowerCase(Locale.ROOT))
            .orElse(MemorySegment.NULL);
  }

  private static MethodHandle handle() {
    ValueLayout word = ValueLayout.JAVA_LONG;
    return Linker.nativeLinker()
        .downcallHandle(
            FunctionDescriptor.of(word, word, word, word, word, word, word),
            Linker.Option.captureCallState("errno"));
  }

  /** The result, or minus errno. An interrupted call is repeated. */
  long attempt(long... given) {
    if (address.address() == 0) {
      return -Errno.ENOSYS;
    }
    long[] a = Arrays.copyOf(given, 6);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment errno = arena.allocate(Linker.Option.captureStateLayout());
      while (true) {
        long raw = (long) CALL.invokeExact(address, errno, a[0], a[1], a[2], a[3], a[4], a[5]);
        long result = returnsLong ? raw : (int) raw;
        if (result != -1) {
          return result;
        }
        int error = errno.asByteBuffer().order(ByteOrder.nativeOrder()).getInt();
        if (error != Errno.EINTR || this == CLOSE) {
          return -error;
        }
      }
    } catch (Throwable e) {
      throw new IllegalStateException("cannot call " + name(), e);
    }
  }

  long call(long... arguments) throws Errno {
    long result = attempt(arguments);
    if (result < 0) {
      throw new Errno((int) -result);
    }
    return result;
  }

  static String describe(int errno) {
    return MemorySegment.ofAddress(STRERROR.attempt(errno)).reinterpret(256).getString(0);
  }
}
