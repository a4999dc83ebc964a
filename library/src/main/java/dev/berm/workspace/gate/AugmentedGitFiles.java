package dev.berm.workspace.gate;

import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Files of git's that the sandbox sees with more in them than the host has: a config with its
 * unsafe keys, or a rebase's list with its commands. Each is a mount on the host's file, which the
 * kernel drops when that file is replaced. Thread-safe.
 */
final class AugmentedGitFiles {
  private record View(StagedContent content, Stat beneath, FilePath source) {}

  private final Optional<LiveMounts> mounts;
  private final GateTempFiles store;
  private final Map<FilePath, View> views = new HashMap<>();

  AugmentedGitFiles(Optional<LiveMounts> mounts, GateTempFiles store) {
    this.mounts = mounts;
    this.store = store;
  }

  boolean arePossible() {
    return mounts.isPresent() && !store.isClosed();
  }

  /** What the sandbox sees at a path in place of the host's file. */
  synchronized Optional<StagedContent> at(FilePath path) {
    View view = views.get(path);
    return view != null && Stat.of(path).filter(view.beneath::isSameFile).isPresent()
        ? Optional.of(view.content)
        : Optional.empty();
  }

  /** The mount is writable, or the gate would take the file for read-only. */
  synchronized void show(FilePath path, StagedContent content) throws IOException {
    remove(path);
    Stat beneath = Stat.of(path).orElseThrow(() -> new Errno(Errno.ENOENT));
    FilePath source = store.newName();
    content.writeTo(source);
    mounts.orElseThrow().bind(source, path, true);
    views.put(path, new View(content, beneath, source));
  }

  /** Call this before the gate renames or removes the file, which fails on a mount point. */
  synchronized void remove(FilePath path) throws IOException {
    View view = views.remove(path);
    if (view == null) {
      return;
    }
    try {
      mounts.orElseThrow().unmount(path);
    } catch (Errno e) {
      // Only the kernel knows whether the mount is still there: the host may replace the file at
      // any moment, even between the look at it and the mount.
      if (e.number() != Errno.EINVAL && e.number() != Errno.ENOENT) {
        throw e;
      }
    }
    NoFollowFiles.remove(view.source);
  }

  /** For a folder that is about to be renamed. */
  synchronized void removeWithin(FilePath folder) throws IOException {
    for (FilePath path : List.copyOf(views.keySet())) {
      if (path.within(folder)) {
        remove(path);
      }
    }
  }
}
