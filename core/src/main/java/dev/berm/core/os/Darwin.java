package dev.berm.core.os;

import java.text.Normalizer;
import java.util.Locale;
import java.util.Optional;

/**
 * The calls that exist only on macOS. For all other calls, {@link Libc} finds adapters there that
 * take Linux's arguments: see macos/jni/adapters.h.
 */
public final class Darwin {
  private static final long OWN_WORDS = find("berm_own_words");

  /** Whether Berm's native half is that for macOS. */
  public static final boolean HERE = OWN_WORDS != 0;

  private static final int MAX_PATH = 4096;

  private Darwin() {}

  private static long find(String name) {
    try (NativeMemory memory = new NativeMemory()) {
      return Native.find(memory.string(name));
    }
  }

  private static long call(long function, long a, long b, long c) {
    return function == 0 ? -Errno.ENOSYS : Native.call(function, true, a, b, c, 0, 0, 0);
  }

  /** This process's variables or its arguments, each ending with a NUL. */
  public static byte[] ownWords(boolean variables) {
    try (NativeMemory memory = new NativeMemory()) {
      int size = (int) call(OWN_WORDS, variables ? 1 : 0, 0, 0);
      NativeMemory.Block words = memory.block(size);
      call(OWN_WORDS, variables ? 1 : 0, words.address(), size);
      return words.copy(0, size);
    }
  }

  /** Empty if it is gone. */
  public static Optional<String> currentFolder() {
    return realPath(".");
  }

  private static Optional<String> realPath(String path) {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block real = memory.block(MAX_PATH);
      long length = call(find("berm_real_path"), memory.string(path), real.address(), 0);
      return length < 0 ? Optional.empty() : Optional.of(OsText.decode(real.copy(0, (int) length)));
    }
  }

  /**
   * A path without links, as the disk spells it. Most Macs ignore case and the form of accents, and
   * two spellings of one file must not get two rules.
   */
  public static FilePath spelling(FilePath path) {
    Optional<String> real = realPath(path.toString());
    if (real.isEmpty()) {
      return path.isRoot() ? path : spelling(path.parent()).child(path.name());
    }
    // Anything more than spelling means that a link has appeared meanwhile.
    return !real.get().equals(path.toString()) && folded(real.get()).equals(folded(path.toString()))
        ? FilePath.of(real.get())
        : path;
  }

  private static String folded(String path) {
    return Normalizer.normalize(path.toUpperCase(Locale.ROOT), Normalizer.Form.NFD);
  }

  /** True also if that cannot be told. */
  public static boolean isSandboxed(int pid) {
    return call(find("berm_is_sandboxed"), pid, 0, 0) != 0;
  }

  /** Clones a file, a link or a whole folder to a free name on its APFS volume. */
  public static void cloneTree(FilePath from, FilePath to) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      Errno.check(call(find("berm_clone"), memory.string(from), memory.string(to), 0));
    }
  }

  public static int signal(int onLinux) {
    return (int) call(find("berm_signal"), onLinux, 0, 0);
  }

  /** Of a link, this changes the link's own mode. */
  public static long setMode(int folder, long name, int mode) throws Errno {
    return Errno.check(call(find("berm_set_mode"), folder, name, mode));
  }
}
