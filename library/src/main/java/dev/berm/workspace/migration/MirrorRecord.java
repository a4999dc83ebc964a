package dev.berm.workspace.migration;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.zip.CRC32;

/**
 * Reads a mirror of Berm 0.1.0: a sandbox's copy of a git folder, and a ledger of how each entry
 * looked on both sides when they were last in step. Paths are those on the host.
 */
final class MirrorRecord {
  private static final int SMALL = 4096;
  private static final int MAX_DEPTH = 40;

  private final FilePath area;
  private final Map<String, Object> ledger;
  private final FilePath folder;
  private final Map<FilePath, String> hostStamps = new HashMap<>();
  private final Map<FilePath, String> copyStamps = new HashMap<>();

  MirrorRecord(FilePath area) {
    this.area = area;
    this.ledger = StateFile.read(ledger(area));
    this.folder = FilePath.of(String.valueOf(ledger.get("folder")));
    for (Object item : Json.list(ledger, "entries")) {
      List<?> row = (List<?>) item;
      hostStamps.put(folder.resolve(row.get(0).toString()), row.get(1).toString());
      copyStamps.put(folder.resolve(row.get(0).toString()), row.get(2).toString());
    }
  }

  static FilePath ledger(FilePath area) {
    return area.child("ledger.json");
  }

  FilePath folder() {
    return folder;
  }

  /** One of the ledger's lists: "mounted", "guarded", "lifted", "made" or "git_folders". */
  List<FilePath> paths(String key) {
    return Json.list(ledger, key).stream()
        .map(item -> item instanceof List<?> pair ? pair.getFirst() : item)
        .map(name -> folder.resolve(name.toString()))
        .toList();
  }

  FilePath copy(FilePath path) {
    return area.child("git").resolve(path.relativeTo(folder));
  }

  /** Whether the copy has the path. A link on the way is not followed. */
  boolean has(FilePath path) {
    FilePath parent = copy(path).parent();
    return Stat.exists(copy(path)) && ResolvedPath.real(parent).equals(parent);
  }

  /** The content when last in step, which was kept for an index, a config and packed-refs. */
  Optional<FilePath> base(FilePath path) {
    String name = "base-" + Sha256.hex(OsText.encode(path.relativeTo(folder)));
    return Optional.of(area.child(name)).filter(Stat::exists);
  }

  boolean hostChanged(FilePath path) throws IOException {
    return !stamp(path).equals(hostStamps.getOrDefault(path, ""));
  }

  /** The paths at which the sandbox made, changed or deleted something since, parents first. */
  SortedSet<FilePath> undelivered() throws IOException {
    Map<FilePath, String> now = new HashMap<>();
    scan(folder, 0, now);
    SortedSet<FilePath> paths = new TreeSet<>(copyStamps.keySet());
    paths.addAll(now.keySet());
    paths.removeIf(path -> now.getOrDefault(path, "").equals(copyStamps.getOrDefault(path, "")));
    return paths;
  }

  private void scan(FilePath parent, int depth, Map<FilePath, String> stamps) throws IOException {
    NoFollowDirs.restoreOwnerRights(copy(parent));
    List<FilePath> mounted = paths("mounted");
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(copy(parent))) {
      FilePath path = parent.child(entry.name());
      Stat.Kind kind = entry.kind();
      if (mounted.contains(path)) {
        continue;
      }
      if (kind == Stat.Kind.FOLDER && depth < MAX_DEPTH) {
        stamps.put(path, stamp(copy(path)));
        scan(path, depth + 1, stamps);
      } else if (kind == Stat.Kind.FILE || kind == Stat.Kind.LINK) {
        stamps.put(path, stamp(copy(path)));
      }
    }
  }

  private static String stamp(FilePath path) throws IOException {
    Stat stat = Stat.of(path).orElse(null);
    if (stat == null || stat.isFolder()) {
      return stat == null ? "" : "folder";
    }
    if (!stat.isFile()) {
      return NoFollowFiles.readLink(path).map("link "::concat).orElse("special");
    }
    if (stat.size() > SMALL || (stat.mode() & 0400) == 0) {
      return "file " + stat.size() + " " + stat.inode() + " " + stat.modified();
    }
    CRC32 sum = new CRC32();
    sum.update(NoFollowFiles.readOrEmpty(path, SMALL));
    return "file " + stat.size() + " " + sum.getValue();
  }

  /**
   * Removes the drafts that the killed Berm left on the host. A lock of git's that it held is a
   * second name of its draft, which tells it from one that git holds.
   */
  void removeDrafts() throws IOException {
    SortedSet<FilePath> folders = new TreeSet<>(List.of(folder));
    undelivered().forEach(path -> folders.add(path.parent()));
    for (FilePath parent : folders) {
      FilePath draft = parent.child("berm-" + area.name() + ".lock");
      Optional<Long> inode = Stat.of(draft).map(Stat::inode);
      if (inode.isPresent()) {
        for (NoFollowFiles.Entry entry : NoFollowFiles.list(parent)) {
          FilePath other = parent.child(entry.name());
          if (entry.name().endsWith(".lock")
              && !other.equals(draft)
              && Stat.of(other).map(Stat::inode).equals(inode)) {
            NoFollowDirs.remove(other);
          }
        }
        NoFollowDirs.remove(draft);
      }
    }
  }
}
