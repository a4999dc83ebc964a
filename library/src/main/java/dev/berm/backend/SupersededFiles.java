package dev.berm.backend;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Takes out of a layer what the user has since written to the cache beneath it, such as a newer
 * build of an artifact. Only the folders that both have are searched.
 */
public final class SupersededFiles {
  /** A database is corrupt with the log of another. */
  private static final List<String> SQLITE_LOGS = List.of("-wal", "-shm", "-journal");

  private SupersededFiles() {}

  /** The layer must not be mounted. */
  public static void remove(FilePath upper, FilePath cache) throws IOException {
    NoFollowDirs.restoreOwnerRights(upper);
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(upper)) {
      FilePath own = upper.child(entry.name());
      FilePath users = cache.child(entry.name());
      Optional<Stat> beneath = Stat.of(users);
      if (beneath.isEmpty()) {
        continue;
      }
      if (entry.kind() == Stat.Kind.FOLDER && beneath.get().isFolder()) {
        NoFollowDirs.restoreOwnerRights(own);
        // An opaque folder was removed and made again, and covers all that the user's has.
        if (NoFollowDirs.isOpaque(own) && hasChangedSince(users, written(own))) {
          NoFollowDirs.setOpaque(own, false);
        }
        remove(own, users);
      } else if (hasChangedSince(users, written(own))) {
        NoFollowDirs.removeTree(own);
        for (String log : SQLITE_LOGS) {
          NoFollowDirs.removeTree(upper.child(entry.name() + log));
        }
      }
    }
  }

  /** Installers preserve mtime, and an apply's rename changes ctime, so neither suffices alone. */
  private static long written(FilePath path) {
    Stat stat = Stat.of(path).orElse(null);
    if (stat == null) {
      return Long.MAX_VALUE;
    }
    return stat.isFolder() && stat.born() != 0
        ? stat.born()
        : Math.max(stat.born(), Math.min(stat.modified(), stat.changed()));
  }

  private static boolean hasChangedSince(FilePath path, long time) {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isPresent() && stat.get().isFolder()) {
      for (FilePath child : NoFollowDirs.children(path)) {
        if (hasChangedSince(child, time)) {
          return true;
        }
      }
    }
    return stat.isPresent() && stat.get().changed() > time;
  }
}
