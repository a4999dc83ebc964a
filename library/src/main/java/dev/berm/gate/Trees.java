package dev.berm.gate;

import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Looks at files that are about to take on another role. */
final class Trees {
  private Trees() {}

  /** All but the folders at or beneath a path. It fails on a folder that cannot be listed. */
  static List<FilePath> files(FilePath top, Predicate<FilePath> enters) throws Errno {
    if (!Stat.is(top, Stat.Kind.FOLDER)) {
      return Stat.exists(top) ? List.of(top) : List.of();
    }
    List<FilePath> files = new ArrayList<>();
    for (Deque<FilePath> folders = new ArrayDeque<>(List.of(top)); !folders.isEmpty(); ) {
      FilePath folder = folders.pop();
      List<ExactFiles.Entry> entries = ExactFiles.list(folder);
      if (!entries.isEmpty() && ExactFiles.isClosed(folder)) {
        throw new Errno(Errno.EACCES);
      }
      for (ExactFiles.Entry entry : entries) {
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

  /** Whether a file can be changed only by this name, and by a descriptor that is not yet open. */
  static boolean isSealed(FilePath path) {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isEmpty() || stat.get().kind() != Stat.Kind.FILE) {
      return Stat.is(path, Stat.Kind.LINK);
    }
    try (Fd file = ExactFiles.open(path)) {
      return stat.get().links() == 1 && file.hasNoWriter();
    } catch (Errno e) {
      return false;
    }
  }
}
