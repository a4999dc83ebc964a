package dev.berm.core.os;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * File operations that follow no symbolic link anywhere in a path. Berm uses them wherever a
 * sandbox may have written, so give them real paths.
 */
public final class NoFollowFiles {
  public static final int CURRENT_FOLDER = -100;

  private static final int OPENAT2 = 437;
  private static final int NO_SYMLINKS = 4; // RESOLVE_NO_SYMLINKS
  private static final int WRITE_ONLY = 1;
  private static final int CREATE_NEW = 0x40 | 0x80;
  private static final int NO_CTTY = 0x100;
  private static final int APPEND = 0x400;
  private static final int PATH_ONLY = 0x200000;

  /** One name in a folder. */
  public record Entry(String name, Stat.Kind kind) {}

  private NoFollowFiles() {}

  private static Fd open(int folder, Object path, int flags) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      int all = flags | Fd.CLOEXEC | (flags == PATH_ONLY ? 0 : NO_CTTY);
      long how = memory.longs(all, (flags & CREATE_NEW) == 0 ? 0 : 0600, NO_SYMLINKS).address();
      return new Fd(Libc.SYSCALL.call(OPENAT2, folder, memory.string(path), how, 24));
    } catch (Errno e) {
      if (e.number() != Errno.ENOSYS) {
        throw e;
      }
      return openByNames(folder, path.toString(), flags);
    }
  }

  /** For gVisor, which has no openat2. Opens one component at a time, with O_NOFOLLOW. */
  private static Fd openByNames(int folder, String path, int flags) throws Errno {
    boolean arm = System.getProperty("os.arch").equals("aarch64");
    int slash = path.lastIndexOf('/');
    try (NativeMemory memory = new NativeMemory();
        Fd parent =
            slash < 0 || path.equals("/")
                ? null
                : openByNames(folder, slash == 0 ? "/" : path.substring(0, slash), PATH_ONLY)) {
      int at = parent == null ? folder : parent.number();
      long name = memory.string(parent == null ? path : path.substring(slash + 1));
      int how = flags | Fd.CLOEXEC | NO_CTTY | (arm ? 0x8000 : 0x20000) /* O_NOFOLLOW */;
      Fd file = new Fd(Libc.SYSCALL.call(arm ? 56 : 257 /* openat */, at, name, how, 0600));
      if (Stat.of(file).kind() == Stat.Kind.LINK) {
        file.close();
        throw new Errno(40 /* ELOOP */);
      }
      return file;
    }
  }

  /** Opens a file or folder for reading, without waiting if it turns out to be a FIFO. */
  public static Fd open(FilePath path) throws Errno {
    return open(CURRENT_FOLDER, path, Fd.NONBLOCK);
  }

  /** Opens with O_PATH, which needs no permission on the file. */
  public static Fd locate(FilePath path) throws Errno {
    return open(CURRENT_FOLDER, path, PATH_ONLY);
  }

  /** Whether a name on the way is missing, with no link or closed folder before it. */
  public static boolean isPlainlyAbsent(FilePath path) {
    try (NativeMemory memory = new NativeMemory()) {
      long how = memory.longs(PATH_ONLY | Fd.CLOEXEC, 0, NO_SYMLINKS).address();
      long result = Libc.SYSCALL.attempt(OPENAT2, CURRENT_FOLDER, memory.string(path), how, 24);
      if (result >= 0) {
        new Fd(result).close();
      }
      return result == -Errno.ENOENT;
    }
  }

  /** Like {@link #create}, for writing at any place. */
  public static Fd createSeekable(FilePath path) throws Errno {
    return open(CURRENT_FOLDER, path, WRITE_ONLY | CREATE_NEW);
  }

  public static Fd openForWriting(FilePath path) throws Errno {
    return open(CURRENT_FOLDER, path, WRITE_ONLY);
  }

  /** Makes a file that only its owner can read, and fails if the name is taken. */
  public static Fd create(FilePath path) throws Errno {
    return open(CURRENT_FOLDER, path, WRITE_ONLY | CREATE_NEW | APPEND);
  }

  /** Opens a file for adding to its end, and makes it, for its owner alone, if it is missing. */
  public static Fd openForAppending(FilePath path) throws Errno {
    return open(CURRENT_FOLDER, path, WRITE_ONLY | 0x40 /* O_CREAT */ | APPEND);
  }

  /** The content of a regular file, or nothing if there is no such path. */
  public static Optional<byte[]> read(FilePath path, int limit) throws IOException {
    try (Fd file = open(path)) {
      if (!Stat.of(file).isFile()) {
        throw new IOException("not a regular file");
      }
      byte[] content = file.readUpTo(limit + 1);
      if (content.length > limit) {
        throw new IOException("larger than " + Quantity.formatSize(limit));
      }
      return Optional.of(content);
    } catch (Errno e) {
      if (e.isAbsence()) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** Like {@link #read}, where a missing file is empty. */
  public static byte[] readOrEmpty(FilePath path, int limit) throws IOException {
    return read(path, limit).orElse(new byte[0]);
  }

  /** Like {@link #read}, where a file is empty if it cannot be read for any reason. */
  public static byte[] readIfPossible(FilePath path, int limit) {
    try {
      return readOrEmpty(path, limit);
    } catch (IOException _) {
      return new byte[0];
    }
  }

  public static void replace(FilePath path, byte[] content) throws IOException {
    replace(path, file -> file.write(content));
  }

  /** Writes a file's content. */
  public interface Content {
    void writeTo(Fd file) throws IOException;
  }

  /** Replaces a file in one step, making its folders first. */
  public static void replace(FilePath path, Content content) throws IOException {
    String draft = ".berm-" + Long.toHexString(ThreadLocalRandom.current().nextLong());
    makeFolders(path.parent());
    try (Fd folder = open(path.parent());
        NativeMemory memory = new NativeMemory()) {
      int at = folder.number();
      try (Fd file = open(at, draft, WRITE_ONLY | CREATE_NEW)) {
        content.writeTo(file);
        Libc.RENAMEAT2.call(at, memory.string(draft), at, memory.string(path.name()), 0);
      } catch (IOException e) {
        Libc.UNLINKAT.attempt(at, memory.string(draft), 0);
        throw e;
      }
    }
  }

  /** Makes a folder and its parents, for their owner alone. */
  public static void makeFolders(FilePath path) throws Errno {
    if (Stat.isFolder(path)) {
      return;
    }
    makeFolders(path.parent());
    try (Fd parent = open(path.parent());
        NativeMemory memory = new NativeMemory()) {
      long result = Libc.MKDIRAT.attempt(parent.number(), memory.string(path.name()), 0700);
      if (result < 0 && !Stat.isFolder(path)) {
        throw new Errno((int) -result);
      }
    }
  }

  /** False if the path is its own real path, as most are. */
  public static boolean mayPassLink(FilePath path) {
    return Native.mayPassLink(OsText.encode(path.toString()));
  }

  /** What a link points to, or nothing if the path is no link. */
  public static Optional<String> readLink(FilePath path) {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block target = memory.block(4096);
      long length = Libc.READLINK.attempt(memory.string(path), target.address(), 4096);
      return length < 0
          ? Optional.empty()
          : Optional.of(OsText.decode(target.copy(0, (int) length)));
    }
  }

  /** A folder's entries, with no call to stat where the file system names their types. */
  public static List<Entry> list(FilePath path) throws Errno {
    List<Entry> entries = new ArrayList<>();
    try (Fd folder = open(path);
        NativeMemory memory = new NativeMemory()) {
      int size = 1 << 14;
      NativeMemory.Block block = memory.block(size);
      for (int length;
          (length = (int) Libc.GETDENTS64.call(folder.number(), block.address(), size)) > 0; ) {
        byte[] records = block.copy(0, length);
        for (int at = 0;
            at < length;
            at += (records[at + 16] & 0xff) | (records[at + 17] & 0xff) << 8) {
          int end = at + 19;
          while (records[end] != 0) {
            end++;
          }
          String name = OsText.decode(records, at + 19, end - at - 19);
          Stat.Kind kind = Stat.Kind.of(records[at + 18]);
          if (kind == Stat.Kind.UNKNOWN) {
            kind = Stat.of(path.child(name)).map(Stat::kind).orElse(kind);
          }
          if (!name.equals(".") && !name.equals("..")) {
            entries.add(new Entry(name, kind));
          }
        }
      }
    }
    return entries;
  }

  /** Like {@link #list}, where a folder that is missing or closed simply offers nothing. */
  public static List<Entry> listIfPossible(FilePath path) {
    try {
      return list(path);
    } catch (Errno e) {
      return List.of();
    }
  }
}
