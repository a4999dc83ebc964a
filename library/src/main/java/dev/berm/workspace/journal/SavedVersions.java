package dev.berm.workspace.journal;

import dev.berm.backend.GateTable;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.FilePolicy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/** Saves the versions that the gate cannot save by itself. Each is a file named by its number. */
final class SavedVersions {
  /** The largest file that is copied where the file system has no reflinks. */
  static final long MAX_COPIED = 128 << 20;

  private final JournalFolder folder;
  private final NavigableSet<FilePath> roots = new TreeSet<>();
  private FilePolicy files;
  private final Map<FilePath, FilePath> storeOfRoot = new HashMap<>();

  /** Odd, since the gate has the even numbers. */
  private long last = -1;

  SavedVersions(JournalFolder folder, List<FilePath> roots, FilePolicy files) {
    this.folder = folder;
    this.roots.addAll(roots);
    this.files = files;
  }

  /** Returns the roots that are new. */
  List<FilePath> update(List<FilePath> present, FilePolicy presentFiles) {
    files = presentFiles;
    return present.stream().filter(roots::add).toList();
  }

  /** For a file that is about to lose its name. Returns a number as a {@link LogRecord} has it. */
  long link(FilePath path) throws Errno {
    return NoFollowDirs.tryHardLink(path, next(path)) ? last : copy(path);
  }

  /** For a file that is about to be written. Of a folder, it saves only the attributes. */
  long copy(FilePath path) throws Errno {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isEmpty()) {
      return LogRecord.NOT_NEEDED;
    }
    FilePath copy = next(path);
    try {
      if (stat.get().isFolder()) {
        NoFollowDirs.makeFolder(copy);
        FileContents.copyFolderAttributes(path, copy);
        return last;
      }
      if (stat.get().size() > MAX_COPIED && !FileContents.canClone(path, copy)) {
        return LogRecord.NOT_SAVED;
      }
      FileContents.copyWithAttributes(path, copy, stat.get().permissions());
      return last;
    } catch (Errno e) {
      NoFollowDirs.removeTree(copy);
      if (e.number() == Errno.EACCES || e.number() == Errno.EAGAIN || e.isAbsence()) {
        return LogRecord.NOT_SAVED; // it is unreadable, or the user is changing it
      }
      throw e;
    }
  }

  static String whyUnsaved(FilePath path) {
    return Stat.of(path).filter(stat -> stat.size() > MAX_COPIED).isPresent()
        ? "it is larger than "
            + Quantity.formatSize(MAX_COPIED)
            + ", and its file system can neither link nor clone it here"
        : "it could not be read";
  }

  void drop(long number) throws Errno {
    for (FilePath store : folder.stores()) {
      NoFollowDirs.removeTree(store.child(Long.toString(number)));
    }
  }

  private FilePath next(FilePath path) {
    FilePath root = roots.reversed().stream().filter(path::within).findFirst().orElse(path);
    last += 2;
    return storeOfRoot.computeIfAbsent(root, this::findStore).child(Long.toString(last));
  }

  /**
   * The journal's own store, or else the highest writable folder on the root's mount that the
   * sandbox cannot see, so that link(2) works.
   */
  private FilePath findStore(FilePath root) {
    FilePath inside = Stat.isFolder(root) ? root : root.parent();
    Optional<FilePath> known =
        folder.stores().stream().filter(store -> onOneMount(inside, store)).findFirst();
    if (known.isPresent()) {
      return known.get();
    }
    FilePath above = FilePath.ROOT;
    for (String name : root.names()) {
      FilePath own = above.child(GateTable.SAVED + CurrentProcess.uid());
      if (onOneMount(inside, above) && !files.rules().mayRead(own).allowed() && makeStore(own)) {
        return own.child(folder.run());
      }
      above = name.isEmpty() ? above : above.child(name);
    }
    return folder.store();
  }

  private boolean makeStore(FilePath own) {
    try {
      NoFollowFiles.makeFolders(own);
      if (Stat.of(own)
          .filter(stat -> stat.owner() == CurrentProcess.uid() && (stat.mode() & 077) == 0)
          .isEmpty()) {
        return false; // another user has taken the name
      }
      folder.addStore(own.child(folder.run()));
      NoFollowDirs.makeFolder(own.child(folder.run()));
      return true;
    } catch (Errno e) {
      return false;
    }
  }

  /** rename(2) checks for EXDEV before it looks up the name. */
  private static boolean onOneMount(FilePath folder, FilePath other) {
    String absent = GateTable.DRAFT + "absent";
    try {
      NoFollowDirs.move(other.child(absent), folder.child(absent));
      return true;
    } catch (Errno e) {
      return e.number() != Errno.EXDEV;
    }
  }
}
