package dev.berm.workspace.gate;

import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowDirs;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Folders of hooks that a tool generates and git ignores, such as .husky/_. Where the host has
 * none, the sandbox gets a private one on an empty folder, so its own commits run those hooks.
 */
final class GeneratedFolders {
  private final Optional<LiveMounts> mounts;
  private final GateTempFiles store;

  /** Each with the host's folder beneath the mount, which lasts as long as that does. */
  private final Map<FilePath, Stat> mounted = new HashMap<>();

  GeneratedFolders(Optional<LiveMounts> mounts, GateTempFiles store) {
    this.mounts = mounts;
    this.store = store;
  }

  boolean holds(FilePath path) {
    for (Map.Entry<FilePath, Stat> entry : mounted.entrySet()) {
      if (path.parent().within(entry.getKey())
          && Stat.of(entry.getKey()).filter(entry.getValue()::isSameFile).isPresent()) {
        return true;
      }
    }
    return false;
  }

  /** Answers a mkdir. The gate goes on if the host has files there, or nothing can be mounted. */
  GateVerdict make(FilePath folder) throws IOException {
    boolean exists = Stat.exists(folder);
    if (mounts.isEmpty()
        || holds(folder.child("any"))
        || (exists
            && !(Stat.is(folder, Stat.Kind.FOLDER) && NoFollowFiles.list(folder).isEmpty()))) {
      return GateVerdict.PASS;
    }
    FilePath source = store.newName();
    for (FilePath made : exists ? List.of(source) : List.of(source, folder)) {
      NoFollowDirs.makeFolder(made);
      NoFollowDirs.setMode(made, Stat.of(folder.parent()).map(Stat::mode).orElse(0700));
    }
    Stat beneath = Stat.of(folder).orElseThrow(() -> new Errno(Errno.ENOENT));
    mounts.get().bind(source, folder, true);
    mounted.put(folder, beneath);
    return exists ? GateVerdict.PASS : GateVerdict.DONE;
  }

  /** Call this before the gate renames or removes a folder that is or holds one. */
  void removeWithin(FilePath top) throws IOException {
    for (FilePath folder : List.copyOf(mounted.keySet())) {
      if (folder.within(top)) {
        if (holds(folder.child("any"))) {
          mounts.orElseThrow().unmount(folder);
        }
        mounted.remove(folder);
      }
    }
  }
}
