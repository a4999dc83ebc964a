package dev.berm.sys;

import dev.berm.text.OsText;

/**
 * An intercepted system call. Any thread may answer it, once. The caller can change its memory and
 * descriptors at any time, so what is read here must never decide that a call is safe to go on.
 */
public final class WaitingCall {
  private static final int PATH_MAX = 4096;
  private static final int SMALLEST_PAGE = 4096;
  private static final int CONTINUE = 1;

  private final SeccompListener listener;
  private final long id;
  private final int thread;
  private final int number;
  private final long[] arguments;

  WaitingCall(SeccompListener listener, long id, int thread, int number, long[] arguments) {
    this.listener = listener;
    this.id = id;
    this.thread = thread;
    this.number = number;
    this.arguments = arguments;
  }

  public int number() {
    return number;
  }

  public long argument(int index) {
    return arguments[index];
  }

  /** False once the call is answered, or a signal has taken the caller out of it. */
  public boolean isWaiting() {
    return listener.isWaiting(id);
  }

  /** Reads a path from the caller's memory, and fails where the kernel would. */
  public String path(long address) throws Errno {
    try (Memory memory = new Memory()) {
      Memory.Block text = memory.block(PATH_MAX);
      Memory.Block parts = memory.block(32);
      for (int length = 0; length < PATH_MAX; ) {
        // Page by page, since the one after the text may not be mapped.
        int size =
            Math.min(
                PATH_MAX - length, SMALLEST_PAGE - Math.floorMod(address + length, SMALLEST_PAGE));
        parts.bytes().putLong(0, text.address() + length).putLong(8, size);
        parts.bytes().putLong(16, address + length).putLong(24, size);
        Libc.PROCESS_VM_READV.call(thread, parts.address(), 1, parts.address() + 16, 1, 0);
        for (int end = length + size; length < end; length++) {
          if (text.bytes().get(length) == 0) {
            requireWaiting();
            return OsText.decode(text.copy(0, length));
          }
        }
      }
      throw new Errno(Errno.ENAMETOOLONG);
    }
  }

  /** Opens one of the caller's folders as a path, by its name in /proc: root, cwd or fd/N. */
  Fd folder(String link) throws Errno {
    Fd folder = CallerPath.open(ExactFiles.CURRENT_FOLDER, "/proc/" + thread + "/" + link, 0, 0);
    try {
      requireWaiting();
      return folder;
    } catch (Errno e) {
      folder.close();
      throw e;
    }
  }

  /** Otherwise the thread's number may have passed to a process outside the sandbox. */
  private void requireWaiting() throws Errno {
    if (!isWaiting()) {
      throw new Errno(Errno.EINTR);
    }
  }

  /** Lets the kernel run the call. */
  public void proceed() {
    listener.answer(id, 0, 0, CONTINUE);
  }

  public void fail(int errno) {
    listener.answer(id, 0, errno, 0);
  }

  /** Returns a value without running the call. */
  public void succeed(long value) {
    listener.answer(id, value, 0, 0);
  }
}
