package dev.berm.core.os;

import java.nio.ByteBuffer;

/**
 * The way into the C library. It is JNI because the foreign function API takes 40 ms and 5 MB to
 * make its first call, which no start-up cache can do ahead.
 */
@SuppressWarnings("restricted")
public final class Native {
  static {
    System.load(NativeFiles.folder() + "/libberm.so");
  }

  private Native() {}

  /** The address of the function with this NUL-terminated name, or 0. */
  static native long find(long name);

  /** The function's result, or minus errno. Unless it is {@code wide}, it returns an int. */
  static native long call(
      long function, boolean wide, long a, long b, long c, long d, long e, long f);

  /** A block with the content and then at least one zero byte, or 0 if memory is short. */
  static native long allocate(int size, byte[] content);

  static native long allocateLongs(long[] content);

  static native void copy(long address, byte[] into, int offset, int length);

  static native void free(long address);

  /**
   * Calls that function, and fills in the start of its result. A start makes hundreds of these
   * calls.
   */
  static native boolean statx(long function, int folder, byte[] path, int flags, long[] result);

  /** False if no name on the way to an absolute path is a link, the last one included. */
  static native boolean mayPassLink(byte[] path);

  /** From now on, the signal's number is written to a pipe, which is the same for all signals. */
  public static native void relaySignal(int number, int pipe);

  static native ByteBuffer view(long address, int size);

  public static native int shortcutsSize();

  public static native void addShortcut(
      long table, int number, int argument, int unless, long path);

  /** Fills in the next intercepted call that has no shortcut, and returns 0 or minus errno. */
  public static native int receiveCall(int listener, long table, long notice, boolean pollFirst);

  public static native void sha256(byte[] content, byte[] result);

  static native String describe(int errno);
}
