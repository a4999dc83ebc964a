package dev.berm.backend.unmounted;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.util.Optional;

/**
 * A short name for a run's folder, whose real path leaves no room in the 104 bytes of sun_path. The
 * next run removes the alias of a killed one.
 */
final class SocketPathAlias implements AutoCloseable {
  private final FilePath target;
  private FilePath path;

  SocketPathAlias(FilePath target) {
    this.target = target;
    this.path = target;
    FilePath all =
        ResolvedPath.real(FilePath.of("/tmp")).child("berm-links-" + CurrentProcess.uid());
    try {
      NoFollowFiles.makeFolders(all);
      Optional<Stat> stat = Stat.of(all);
      if (stat.isPresent()
          && stat.get().owner() == CurrentProcess.uid()
          && (stat.get().mode() & 022) == 0) {
        NoFollowDirs.makeLink(all.child(target.name()), target.toString());
        path = all.child(target.name());
        for (FilePath alias : NoFollowDirs.children(all)) {
          Optional<String> text = NoFollowFiles.readLink(alias);
          if (text.isPresent() && !Stat.exists(FilePath.of(text.get()))) {
            NoFollowDirs.remove(alias);
          }
        }
      }
    } catch (Errno _) {
      // The long name serves for all but sockets.
    }
  }

  /** The folder's own path, where /tmp cannot be used. */
  FilePath path() {
    return path;
  }

  @Override
  public void close() {
    try {
      if (!path.equals(target)) {
        NoFollowDirs.remove(path);
      }
    } catch (Errno _) {
      // The next run tries again.
    }
  }
}
