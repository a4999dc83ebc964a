package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Works on many entries, and keeps their folders open in between, which spares most system calls.
 * Like {@link NoFollowFiles}, it follows no link. A folder that it has used may be removed only
 * through it, or after {@link #close}, which lets it start afresh.
 */
public final class OpenFolders implements AutoCloseable {
  private static final int MOST = 16;
  private static final int NO_REPLACE = 1;
  private static final int EXCHANGE = 2;
  private static final int REMOVE_FOLDER = 0x200;

  private final Map<FilePath, Fd> open = new LinkedHashMap<>(2 * MOST, 1, true);

  /** The descriptor of the folder that holds a path. */
  public int parentOf(FilePath path) throws Errno {
    FilePath folder = path.parent();
    Fd fd = open.get(folder);
    if (fd == null) {
      fd = NoFollowFiles.locate(folder);
      if (open.size() == MOST) {
        forget(open.keySet().iterator().next());
      }
      open.put(folder, fd);
    }
    return fd.number();
  }

  private void forget(FilePath folder) {
    Fd fd = open.remove(folder);
    if (fd != null) {
      fd.close();
    }
  }

  /** Fails if the new name is taken. */
  public void move(FilePath from, FilePath to) throws Errno {
    try {
      between(Libc.RENAMEAT2, from, to, NO_REPLACE);
    } catch (Errno e) {
      if (e.number() != Errno.EINVAL) { // which is how NFS refuses the flag
        throw e;
      }
      if (Stat.exists(to)) {
        throw new Errno(Errno.EEXIST);
      }
      replace(from, to);
    }
  }

  /** Takes the new name from whatever file has it. */
  public void replace(FilePath from, FilePath to) throws Errno {
    between(Libc.RENAMEAT2, from, to, 0);
  }

  /** Gives each of two entries the other's name, in one step. */
  public void exchange(FilePath first, FilePath second) throws Errno {
    between(Libc.RENAMEAT2, first, second, EXCHANGE);
  }

  public void hardLink(FilePath from, FilePath to) throws Errno {
    between(Libc.LINKAT, from, to, 0);
  }

  /** Like {@link #hardLink}, for a caller that has another way where no link can be made. */
  public boolean tryHardLink(FilePath from, FilePath to) {
    try {
      hardLink(from, to);
      return true;
    } catch (Errno e) {
      return false;
    }
  }

  private void between(Libc call, FilePath from, FilePath to, int flags) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      long oldName = memory.string(from.name());
      call.call(parentOf(from), oldName, parentOf(to), memory.string(to.name()), flags);
    }
  }

  void makeLink(FilePath path, String target) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      Libc.SYMLINKAT.call(memory.string(target), parentOf(path), memory.string(path.name()));
    }
  }

  /** Makes a folder for its owner alone, and fails if the name is taken. */
  public void makeFolder(FilePath path) throws Errno {
    at(Libc.MKDIRAT, path, 0700);
  }

  /** Makes a pipe, or the name of a socket, for its owner alone. */
  public void makeNode(FilePath path, Stat.Kind kind) throws Errno {
    at(Libc.MKNODAT, path, (kind == Stat.Kind.PIPE ? 0010000 : 0140000) | 0600);
  }

  /** The mark by which an overlay's upper layer deletes a name. Anyone may make this device. */
  public void makeWhiteout(FilePath path) throws Errno {
    at(Libc.MKNODAT, path, 0020000);
  }

  /** Removes a folder, which must be empty. */
  public void removeFolder(FilePath path) throws Errno {
    forget(path);
    at(Libc.UNLINKAT, path, REMOVE_FOLDER);
  }

  /** Removes a file, if it is there. */
  public void remove(FilePath path) throws Errno {
    try {
      at(Libc.UNLINKAT, path, 0);
    } catch (Errno e) {
      if (!e.isAbsence()) {
        throw e;
      }
    }
  }

  private void at(Libc call, FilePath path, int argument) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      call.call(parentOf(path), memory.string(path.name()), argument);
    }
  }

  @Override
  public void close() {
    open.values().forEach(Fd::close);
    open.clear();
  }
}
