package dev.berm.os;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** Makes, moves and removes a folder's entries. Like {@link NoFollowFiles}, it follows no link. */
public final class NoFollowDirs {

  private NoFollowDirs() {}

  /** Fails if the new name is taken. */
  public static void move(FilePath from, FilePath to) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.move(from, to);
    }
  }

  /** Takes the new name from whatever file has it. */
  public static void replace(FilePath from, FilePath to) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.replace(from, to);
    }
  }

  public static void hardLink(FilePath from, FilePath to) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.hardLink(from, to);
    }
  }

  /** Like {@link #hardLink}, for a caller that copies where no link can be made. */
  public static boolean tryHardLink(FilePath from, FilePath to) {
    try (OpenFolders folders = new OpenFolders()) {
      return folders.tryHardLink(from, to);
    }
  }

  public static void makeLink(FilePath path, String target) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.makeLink(path, target);
    }
  }

  /** Makes a folder for its owner alone, and fails if the name is taken. */
  public static void makeFolder(FilePath path) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.makeFolder(path);
    }
  }

  /** Sets the mode by chmod, so that the umask does not apply. */
  public static void makeFolder(FilePath path, int mode) throws Errno {
    makeFolder(path);
    setMode(path, mode);
  }

  /** Like {@link #removeFolder}, and returns false where that fails, as with ENOTEMPTY. */
  public static boolean tryRemoveFolder(FilePath path) {
    try {
      removeFolder(path);
      return true;
    } catch (Errno _) {
      return false;
    }
  }

  /** Like {@link #removeTree}, for leftovers that do no harm if they stay. */
  public static void tryRemoveTree(FilePath top) {
    try {
      removeTree(top);
    } catch (Errno _) {
      // A later command removes them.
    }
  }

  /** Makes a file for its owner alone, and fails if the name is taken. */
  public static void makeFile(FilePath path, byte[] content) throws Errno {
    try (Fd file = NoFollowFiles.create(path)) {
      file.write(content);
    }
  }

  /** Removes a folder, which must be empty. */
  public static void removeFolder(FilePath path) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.removeFolder(path);
    }
  }

  public static void setMode(FilePath path, int mode) throws Errno {
    if (Darwin.HERE) {
      try (Fd folder = NoFollowFiles.locate(path.parent());
          NativeMemory memory = new NativeMemory()) {
        Darwin.setMode(folder.number(), memory.string(path.name()), mode);
      }
      return;
    }
    try (Fd located = NoFollowFiles.locate(path);
        NativeMemory memory = new NativeMemory()) {
      Libc.CHMOD.call(memory.string("/proc/self/fd/" + located.number()), mode);
    }
  }

  /** The mark by which an overlay's upper layer deletes a name. Anyone may make this device. */
  public static void makeWhiteout(FilePath path) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.makeWhiteout(path);
    }
  }

  /** Whether a folder of an overlay's upper layer covers the one below it. */
  public static boolean isOpaque(FilePath folder) {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block value = memory.block(1);
      return Libc.LGETXATTR.attempt(memory.string(folder), opaque(memory), value.address(), 1) == 1
          && value.bytes().get(0) == 'y';
    }
  }

  public static void setOpaque(FilePath folder, boolean covers) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      if (covers) {
        Libc.LSETXATTR.call(memory.string(folder), opaque(memory), memory.string("y"), 1, 0);
      } else {
        Libc.LREMOVEXATTR.call(memory.string(folder), opaque(memory));
      }
    }
  }

  private static long opaque(NativeMemory memory) {
    return memory.string("user.overlay.opaque");
  }

  /** Removes whatever is at a path, however deep or closed, and returns the bytes it took up. */
  public static long removeTree(FilePath top) throws Errno {
    Optional<Stat> stat = Stat.of(top);
    if (stat.isEmpty() || !stat.get().isFolder()) {
      remove(top);
      return stat.map(Stat::allocated).orElse(0L);
    }
    long freed = 0;
    // What lies deep is moved to the top first, so that no path grows past the kernel's limit.
    Deque<FilePath> pending = new ArrayDeque<>(List.of(top));
    for (int hoisted = 0; !pending.isEmpty(); ) {
      FilePath folder = pending.getFirst();
      setMode(folder, 0700);
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(folder)) {
        FilePath path = folder.child(entry.name());
        if (entry.kind() != Stat.Kind.FOLDER) {
          freed += removeTree(path);
        } else if (path.toString().length() < top.toString().length() + 600) {
          if (!tryRemoveFolder(path)) {
            pending.addFirst(path);
          }
        } else {
          setMode(path, 0700);
          move(path, top.child(System.nanoTime() + "." + hoisted++));
        }
      }
      if (pending.getFirst().equals(folder)
          && (!folder.equals(top) || NoFollowFiles.list(top).isEmpty())) {
        removeFolder(pending.removeFirst());
      }
    }
    return freed;
  }

  /** Renames an entry to its name plus a suffix, numbered if that is taken. Nothing is replaced. */
  public static FilePath renameAside(FilePath path, String suffix) throws Errno {
    for (int attempt = 1; ; attempt++) {
      FilePath to = path.parent().child(path.name() + suffix + (attempt == 1 ? "" : "-" + attempt));
      try {
        move(path, to);
        return to;
      } catch (Errno e) {
        if (e.number() != Errno.EEXIST) {
          throw e;
        }
      }
    }
  }

  /** Whether a path is a folder in which the user, without root's rights, can look up no name. */
  public static boolean isUnsearchable(FilePath path) {
    return Stat.of(path)
        .filter(stat -> stat.isFolder())
        .filter(stat ->
            (stat.owner() == CurrentProcess.uid() && (stat.mode() & 0100) == 0)
                || !Stat.exists(path.child(".")))
        .isPresent();
  }

  /** Gives a folder's owner all rights to it again, after a sandbox took some away. */
  public static void restoreOwnerRights(FilePath path) throws IOException {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isPresent() && stat.get().isFolder() && (stat.get().mode() & 0700) != 0700) {
      setMode(path, stat.get().mode() | 0700);
    }
  }

  /** Removes a file, if it is there. */
  public static void remove(FilePath path) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      folders.remove(path);
    }
  }

  /** The paths in a folder. One that is missing or unreadable has none. */
  public static List<FilePath> children(FilePath folder) {
    List<FilePath> children = new ArrayList<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      children.add(folder.child(entry.name()));
    }
    return children;
  }
}
