package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.List;
import java.util.Optional;

/**
 * A path that an intercepted call names.
 *
 * @param base where the text starts, by its name in the caller's part of /proc
 */
public record PathArgument(SeccompNotification call, String base, String text) {
  public static final int PATH_ONLY = 0x200000;
  public static final int NO_FOLLOW =
      System.getProperty("os.arch").equals("aarch64") ? 0x8000 : 0x20000;
  static final int NO_MAGIC_LINKS = 2;
  static final int NO_LINKS = 4;
  static final int IN_ROOT = 0x10;
  private static final long OVERLAY = 0x794c7630;
  private static final List<String> OWN_DESCRIPTORS =
      List.of("/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/");
  private static final String OWN_FOLDER = "/proc/self/cwd/";

  /** A path that is relative to the caller's current folder. */
  public static PathArgument read(SeccompNotification call, int pathArgument) throws Errno {
    return of(call, NoFollowFiles.CURRENT_FOLDER, call.path(call.argument(pathArgument)));
  }

  /** A path that is relative to the descriptor in the argument before it. */
  public static PathArgument readAt(SeccompNotification call, int pathArgument) throws Errno {
    return of(call, (int) call.argument(pathArgument - 1), call.path(call.argument(pathArgument)));
  }

  private static PathArgument of(SeccompNotification call, int folder, String text) {
    if (!text.startsWith("/")) {
      return new PathArgument(
          call, folder == NoFollowFiles.CURRENT_FOLDER ? "cwd" : "fd/" + folder, text);
    }
    // /proc/self and /dev/fd would resolve to Berm's own files.
    if (text.startsWith(OWN_FOLDER)) {
      return new PathArgument(call, "cwd", "./" + text.substring(OWN_FOLDER.length()));
    }
    for (String prefix : OWN_DESCRIPTORS) {
      int end = text.startsWith(prefix) ? text.indexOf('/', prefix.length()) : -1;
      String number = end < 0 ? "" : text.substring(prefix.length(), end);
      if (!number.isEmpty() && number.chars().allMatch(Character::isDigit)) {
        return new PathArgument(call, "fd/" + number, "." + text.substring(end));
      }
    }
    return new PathArgument(call, "root", text);
  }

  FilePath locateBase() throws Errno {
    return base.equals("root") ? FilePath.ROOT : call.locate(base);
  }

  public Fd openBase() throws Errno {
    return call.folder(base);
  }

  /** False only if a lookup from outside the sandbox rules it out. It follows no last link. */
  public boolean mayBeOverlayFolder() throws Errno {
    try (Fd start = openBase()) {
      try (Fd file = openFrom(start)) {
        return Stat.of(file).isFolder() && isOnOverlay(file);
      } catch (Errno e) {
        return !e.isAbsence();
      }
    }
  }

  /** What it names, if that is on an overlay. It follows no last link. */
  public Optional<Stat> statOnOverlay() throws Errno {
    try (Fd start = openBase();
        Fd file = openFrom(start)) {
      return isOnOverlay(file) ? Optional.of(Stat.of(file)) : Optional.empty();
    }
  }

  private Fd openFrom(Fd start) throws Errno {
    // From any base but the root, an absolute link would lead into Berm's own view.
    int resolve = text.startsWith("/") ? IN_ROOT | NO_MAGIC_LINKS : NO_LINKS;
    return open(start.number(), text, NO_FOLLOW, resolve);
  }

  private static boolean isOnOverlay(Fd file) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block system = memory.block(120);
      Libc.FSTATFS.call(file.number(), system.address());
      return system.bytes().getLong(0) == OVERLAY;
    }
  }

  static Fd open(int folder, String path, int flags, int resolve) throws Errno {
    return new Fd(Errno.check(attempt(folder, path, flags, resolve)));
  }

  /** A descriptor, or minus errno, for where absence is too common to throw. */
  static long attempt(int folder, String path, int flags, int resolve) {
    try (NativeMemory memory = new NativeMemory()) {
      long how = memory.longs(PATH_ONLY | Fd.CLOEXEC | flags, 0, resolve).address();
      return Libc.SYSCALL.attempt(437 /* openat2 */, folder, memory.string(path), how, 24);
    }
  }
}
