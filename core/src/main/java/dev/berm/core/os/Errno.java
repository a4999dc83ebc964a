package dev.berm.core.os;

import java.io.IOException;

/** A failed system call. */
public final class Errno extends IOException {

  public static final int EPERM = 1;
  public static final int ENOENT = 2;
  public static final int ESRCH = 3;
  public static final int EINTR = 4;
  public static final int EIO = 5;
  public static final int ENXIO = 6;
  public static final int E2BIG = 7;
  public static final int EAGAIN = 11;
  public static final int EACCES = 13;
  public static final int EBUSY = 16;
  public static final int EEXIST = 17;
  public static final int EXDEV = 18;
  public static final int ENOTDIR = 20;
  public static final int EINVAL = 22;
  public static final int ENOSPC = 28;
  public static final int EROFS = 30;
  public static final int EPIPE = 32;
  public static final int ENAMETOOLONG = 36;
  public static final int ENOSYS = 38;

  public static final int ENOTEMPTY = 39;
  public static final int EBADFD = 77;
  public static final int EOPNOTSUPP = 95;
  public static final int EADDRINUSE = 98;
  public static final int ETIMEDOUT = 110;
  public static final int EINPROGRESS = 115;
  public static final int EDQUOT = 122;

  private final int number;
  private final String step;

  public Errno(int number) {
    this(number, "");
  }

  /** A failure in one named step of a longer operation. */
  public Errno(int number, String step) {
    this.number = number;
    this.step = step;
  }

  /** Returns a system call's result, or throws if that is minus errno. */
  public static long check(long result) throws Errno {
    if (result < 0) {
      throw new Errno((int) -result);
    }
    return result;
  }

  public int number() {
    return number;
  }

  public String step() {
    return step;
  }

  /** Whether the path, or a folder on the way to it, is not there. */
  public boolean isAbsence() {
    return number == ENOENT || number == ENOTDIR;
  }

  @Override
  public String getMessage() {
    return Native.describe(number) + (step.isEmpty() ? "" : " (trying to " + step + ")");
  }
}
