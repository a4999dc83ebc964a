package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFiles;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Looks at files that are about to take on another role. */
final class TreeInspection {
  private TreeInspection() {}

  /** Every non-folder at or beneath a path. Fails on a folder that cannot be listed. */
  static List<FilePath> files(FilePath top, Predicate<FilePath> enters) throws Errno {
    if (!Stat.is(top, Stat.Kind.FOLDER)) {
      return Stat.exists(top) ? List.of(top) : List.of();
    }
    List<FilePath> files = new ArrayList<>();
    for (Deque<FilePath> folders = new ArrayDeque<>(List.of(top)); !folders.isEmpty(); ) {
      FilePath folder = folders.pop();
      List<NoFollowFiles.Entry> entries = NoFollowFiles.list(folder);
      if (!entries.isEmpty() && NoFollowDirs.isUnsearchable(folder)) {
        throw new Errno(Errno.EACCES);
      }
      for (NoFollowFiles.Entry entry : entries) {
        FilePath path = folder.child(entry.name());
        if (entry.kind() != Stat.Kind.FOLDER) {
          files.add(path);
        } else if (enters.test(path)) {
          folders.push(path);
        }
      }
    }
    return files;
  }

  /** Whether a file has no other hard link and no descriptor or mapping that can write it. */
  static boolean hasNoOtherWriter(FilePath path) {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isEmpty() || stat.get().kind() != Stat.Kind.FILE) {
      return Stat.is(path, Stat.Kind.LINK);
    }
    try (Fd file = NoFollowFiles.open(path)) {
      return stat.get().links() == 1 && OpenFiles.hasNoWriter(file);
    } catch (Errno e) {
      return false;
    }
  }
}
