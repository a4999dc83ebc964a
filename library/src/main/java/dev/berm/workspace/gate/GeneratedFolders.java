package dev.berm.workspace.gate;

import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.hidden.TempFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Hook folders that a tool generates and git ignores, such as .husky/_. Where the host has none, a
 * private folder is mounted on an empty one, so that only commits inside run those hooks.
 */
final class GeneratedFolders {
  private final Optional<LiveMounts> mounts;
  private final TempFiles temp;

  /** The stat of each mount point. A mount is gone once its path leads to another inode. */
  private final Map<FilePath, Stat> mounted = new HashMap<>();

  GeneratedFolders(Optional<LiveMounts> mounts, TempFiles temp) {
    this.mounts = mounts;
    this.temp = temp;
  }

  /** Whether a folder is, or lies in, one that only the sandbox sees. */
  boolean isPrivate(FilePath folder) {
    for (Map.Entry<FilePath, Stat> entry : mounted.entrySet()) {
      if (folder.within(entry.getKey())
          && Stat.of(entry.getKey()).filter(entry.getValue()::isSameFile).isPresent()) {
        return true;
      }
    }
    return false;
  }

  /** Answers a mkdir. Mounts nothing if the host has files there, or the backend has no mounts. */
  GateVerdict make(FilePath folder) throws IOException {
    boolean exists = Stat.exists(folder);
    if (mounts.isEmpty()
        || isPrivate(folder)
        || (exists
            && !(Stat.is(folder, Stat.Kind.FOLDER) && NoFollowFiles.list(folder).isEmpty()))) {
      return GateVerdict.PASS;
    }
    FilePath source = temp.newPath();
    for (FilePath made : exists ? List.of(source) : List.of(source, folder)) {
      NoFollowDirs.makeFolder(made, Stat.of(folder.parent()).map(Stat::mode).orElse(0700));
    }
    Stat beneath = Stat.of(folder).orElseThrow(() -> new Errno(Errno.ENOENT));
    mounts.get().bind(source, folder, true);
    mounted.put(folder, beneath);
    return exists ? GateVerdict.PASS : GateVerdict.DONE;
  }

  /** Call this before the gate renames or removes a folder that is or contains a mount point. */
  void removeWithin(FilePath top) throws IOException {
    removeIf(folder -> folder.within(top));
  }

  void removeIf(Predicate<FilePath> chosen) throws IOException {
    for (FilePath folder : List.copyOf(mounted.keySet())) {
      if (chosen.test(folder)) {
        if (isPrivate(folder)) {
          mounts.orElseThrow().unmount(folder);
        }
        mounted.remove(folder);
      }
    }
  }
}
