package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Moves an overlay's upper layer into a folder of Berm's own. Where both have a file, the later
 * write wins, as it would have in place. If this is interrupted, it can be done again.
 *
 * @param ontoLayer whether the target is an upper layer, which needs whiteouts and opaque folders
 */
public record LayerMerge(boolean ontoLayer) {
  /** These files are merged as one, since an SQLite database mixed from two runs is corrupt. */
  private static final List<String> SQLITE_PARTS = List.of("", "-wal", "-shm", "-journal");

  public void run(FilePath upper, FilePath folder) throws IOException {
    NoFollowFiles.makeFolders(folder);
    NoFollowDirs.restoreOwnerRights(folder);
    NoFollowDirs.restoreOwnerRights(upper);
    mergeEntries(upper, folder);
  }

  private void mergeEntries(FilePath upper, FilePath folder) throws IOException {
    List<NoFollowFiles.Entry> entries = NoFollowFiles.list(upper);
    Set<String> outdated = new HashSet<>();
    Set<String> names = new HashSet<>();
    for (NoFollowFiles.Entry entry : entries) {
      names.add(entry.name());
      if (entry.kind() == Stat.Kind.FILE) {
        String whole = withoutPart(entry.name());
        long written = lastWrite(upper, whole);
        for (String part : SQLITE_PARTS) {
          if (isNewer(folder.child(whole + part), written)) {
            outdated.add(whole);
          }
        }
      }
    }
    for (NoFollowFiles.Entry entry : entries) {
      if (entry.kind() != Stat.Kind.FOLDER && outdated.contains(withoutPart(entry.name()))) {
        continue;
      }
      if (entry.kind() == Stat.Kind.FILE) {
        for (String part : SQLITE_PARTS) {
          FilePath stale = folder.child(entry.name() + part);
          if (!names.contains(stale.name()) && Stat.is(stale, Stat.Kind.FILE)) {
            NoFollowDirs.remove(stale);
          }
        }
      }
      merge(upper.child(entry.name()), folder.child(entry.name()));
    }
  }

  /** For a file that SQLite keeps beside a database, all files of that database. Else none. */
  public static List<FilePath> databaseOf(FilePath file) {
    String whole = withoutPart(file.name());
    return whole.equals(file.name())
        ? List.of()
        : SQLITE_PARTS.stream().map(part -> file.parent().child(whole + part)).toList();
  }

  private static String withoutPart(String name) {
    for (String part : SQLITE_PARTS) {
      if (!part.isEmpty() && name.endsWith(part) && !name.equals(part)) {
        return name.substring(0, name.length() - part.length());
      }
    }
    return name;
  }

  private static long lastWrite(FilePath upper, String whole) {
    long last = 0;
    for (String part : SQLITE_PARTS) {
      last = Math.max(last, Stat.of(upper.child(whole + part)).map(Stat::changed).orElse(0L));
    }
    return last;
  }

  /** The ctime alone would not do, since the rename of an earlier merge has set it. */
  private static boolean isNewer(FilePath path, long time) {
    return Stat.of(path)
        .filter(stat -> Math.min(stat.modified(), stat.changed()) > time)
        .isPresent();
  }

  private void merge(FilePath from, FilePath to) throws IOException {
    if (OverlayNormalizer.isTooDeep(from) || OverlayNormalizer.isTooDeep(to)) {
      return;
    }
    Stat own = Stat.of(from).orElseThrow();
    if (own.isFolder()) {
      mergeFolder(from, own, to);
    } else if ((own.isFile() && !Stat.isFolder(to))
        || (removeOlder(to, own.changed()) && (ontoLayer || own.kind() != Stat.Kind.DEVICE))) {
      NoFollowDirs.replace(from, to);
    }
  }

  private void mergeFolder(FilePath from, Stat own, FilePath to) throws IOException {
    NoFollowDirs.restoreOwnerRights(from);
    boolean covers = NoFollowDirs.isOpaque(from);
    Optional<Stat> there = Stat.of(to);
    boolean replaces = there.isPresent() && !there.get().isFolder();
    if (covers || replaces) {
      removeOlder(to, replaces ? Long.MAX_VALUE : own.changed());
    }
    NoFollowFiles.makeFolders(to);
    NoFollowDirs.restoreOwnerRights(to);
    if (ontoLayer && (covers || replaces)) {
      NoFollowDirs.setOpaque(to, true);
    }
    if (covers) {
      NoFollowDirs.setOpaque(from, false); // or a retry would remove what was just moved
    }
    mergeEntries(from, to);
    NoFollowDirs.setMode(to, own.mode() & 0777);
  }

  /** Returns whether nothing is left at the path. */
  private static boolean removeOlder(FilePath path, long time) throws IOException {
    if (Stat.isFolder(path) && !OverlayNormalizer.isTooDeep(path)) {
      NoFollowDirs.restoreOwnerRights(path);
      boolean empty = true;
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(path)) {
        empty &= removeOlder(path.child(entry.name()), time);
      }
      if (!empty) {
        return false;
      }
    } else if (isNewer(path, time)) {
      return false;
    }
    NoFollowDirs.removeTree(path);
    return true;
  }
}
