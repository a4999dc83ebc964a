package dev.berm.workspace.gate;

import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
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
 * Git files that have more in them inside than outside: a config with its unsafe keys, or a rebase
 * todo list with its exec lines. Each is a bind mount on the host's file, which the kernel detaches
 * when that file is replaced. Thread-safe.
 */
final class AugmentedGitFiles {
  private record View(StagedContent content, Stat beneath, FilePath source) {}

  private final Optional<LiveMounts> mounts;
  private final TempFiles temp;
  private final Map<FilePath, View> views = new HashMap<>();

  AugmentedGitFiles(Optional<LiveMounts> mounts, TempFiles temp) {
    this.mounts = mounts;
    this.temp = temp;
  }

  boolean isAvailable() {
    return mounts.isPresent() && !temp.isClosed();
  }

  /** What the sandbox sees at a path in place of the host's file. */
  synchronized Optional<StagedContent> at(FilePath path) {
    View view = views.get(path);
    return view != null && Stat.of(path).filter(view.beneath::isSameFile).isPresent()
        ? Optional.of(view.content)
        : Optional.empty();
  }

  /** The mount is writable, since the gate fails any write to a read-only mount with EROFS. */
  synchronized void show(FilePath path, StagedContent content) throws IOException {
    remove(path);
    Stat beneath = Stat.of(path).orElseThrow(() -> new Errno(Errno.ENOENT));
    FilePath source = temp.newPath();
    content.writeTo(source);
    mounts.orElseThrow().bind(source, path, true);
    views.put(path, new View(content, beneath, source));
  }

  /** Call this before the gate renames or unlinks the file: on a mount point, both give EBUSY. */
  synchronized void remove(FilePath path) throws IOException {
    View view = views.remove(path);
    if (view == null) {
      return;
    }
    try {
      mounts.orElseThrow().unmount(path);
    } catch (Errno e) {
      // The host may replace the file at any moment, even between the stat and the mount, so
      // umount2 is the only reliable test of whether the mount is still there.
      if (e.number() != Errno.EINVAL && e.number() != Errno.ENOENT) {
        throw e;
      }
    }
    NoFollowDirs.remove(view.source);
  }

  /** For a folder that is about to be renamed. */
  void removeWithin(FilePath folder) throws IOException {
    removeIf(path -> path.within(folder));
  }

  synchronized void removeIf(Predicate<FilePath> chosen) throws IOException {
    for (FilePath path : List.copyOf(views.keySet())) {
      if (chosen.test(path)) {
        remove(path);
      }
    }
  }
}
