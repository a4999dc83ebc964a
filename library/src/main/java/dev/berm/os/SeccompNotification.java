package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NoFollowFiles;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * An intercepted system call. Any thread may answer it, once. The caller can change its memory and
 * descriptors at any time, so what is read here must never decide that a call is safe to go on.
 */
public final class SeccompNotification {
  private static final int PATH_MAX = 4096;
  private static final int USUAL_PATH = 256;
  private static final int MAX_WORD = 128 << 10;
  private static final int MAX_WORDS = 6 << 20;
  private static final int CONTINUE = 1;

  private final SeccompListener listener;
  private final long id;
  private final int thread;
  private final int number;
  private final long[] arguments;

  SeccompNotification(SeccompListener listener, long id, int thread, int number, long[] arguments) {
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

  public int thread() {
    return thread;
  }

  /** The thread's number in its own process namespace, or 0 if it has gone. */
  public int innerThread() {
    return new NotifyingProcess(this).thread();
  }

  /** With this and {@link #listener}, another process can answer. */
  public long id() {
    return id;
  }

  /** The receiving thread still owns the descriptor. */
  public Fd listener() {
    return listener.descriptor();
  }

  /** Changes 64 bits of the caller's memory. */
  public void setNumberAt(long address, long number) throws Errno {
    // The descriptor stays tied to the checked process, whereas its pid could be reused.
    try (Fd memory = NoFollowFiles.openForWriting(FilePath.of("/proc/" + thread + "/mem"))) {
      requireWaiting();
      Libc.LSEEK.call(memory.number(), address, 0);
      memory.write(ByteBuffer.allocate(8).order(ByteOrder.nativeOrder()).putLong(number).array());
    }
  }

  /** Reads 64 bits from the caller's memory. */
  public long numberAt(long address) throws Errno {
    return new ProcessMemory(listener, thread, 8).number(address);
  }

  /** False once the call is answered, or a signal has taken the caller out of it. */
  public boolean isWaiting() {
    return listener.isWaiting(id);
  }

  /** Reads a path from the caller's memory, and fails where the kernel would. */
  public String path(long address) throws Errno {
    String path =
        new ProcessMemory(listener, thread, USUAL_PATH).text(address, PATH_MAX, Errno.ENAMETOOLONG);
    requireWaiting();
    return path;
  }

  /** Reads a program's arguments, up to the kernel's own limits. */
  public List<String> words(long address) throws Errno {
    ProcessMemory pointers = new ProcessMemory(listener, thread, PATH_MAX);
    ProcessMemory texts = new ProcessMemory(listener, thread, PATH_MAX);
    List<String> words = new ArrayList<>();
    long size = 0;
    for (long at = address; address != 0 && pointers.number(at) != 0; at += 8) {
      words.add(texts.text(pointers.number(at), MAX_WORD, Errno.E2BIG));
      size += words.getLast().length() + 9;
      if (size > MAX_WORDS) {
        throw new Errno(Errno.E2BIG);
      }
    }
    requireWaiting();
    return words;
  }

  /** Where a link in the caller's part of /proc leads, such as cwd, as the sandbox sees it. */
  public FilePath locate(String link) throws Errno {
    Optional<String> target = NoFollowFiles.readLink(FilePath.of("/proc/" + thread + "/" + link));
    requireWaiting();
    if (target.isEmpty() || !target.get().startsWith("/")) {
      throw new Errno(Errno.ENOENT);
    }
    return FilePath.of(target.get());
  }

  /** What a path in /proc/self stands for. Any other path stays as it is. */
  public FilePath behind(FilePath path) throws Errno {
    FilePath own = FilePath.of("/proc/self");
    return path.within(own) ? locate(path.relativeTo(own)) : path;
  }

  /** Opens one of the caller's folders as a path, by its name in /proc: root, cwd or fd/N. */
  Fd folder(String link) throws Errno {
    Fd folder =
        PathArgument.open(NoFollowFiles.CURRENT_FOLDER, "/proc/" + thread + "/" + link, 0, 0);
    try {
      requireWaiting();
      return folder;
    } catch (Errno e) {
      folder.close();
      throw e;
    }
  }

  /** Otherwise the thread's number may have passed to a process outside the sandbox. */
  void requireWaiting() throws Errno {
    if (!isWaiting()) {
      throw new Errno(Errno.EINTR);
    }
  }

  /**
   * Lets later calls of this kind go on unseen, if one argument is this path and the next has none
   * of some bits. Only for the thread that received this one.
   */
  public void passAlike(int argument, String path, int unless) {
    listener.addShortcut(number, argument, unless, path);
  }

  /** Lets the kernel run the call. */
  public void proceed() {
    listener.answer(id, 0, CONTINUE);
  }

  public void fail(int errno) {
    listener.answer(id, errno, 0);
  }
}
