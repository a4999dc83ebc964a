package dev.berm.backend;

import dev.berm.host.Trail;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Self;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.Optional;

/**
 * A short name for a run's folder, whose own leaves no room in the 104 bytes of a socket's address.
 * That of a killed Berm goes with the next.
 */
final class Shortcut implements AutoCloseable {
  private final FilePath target;
  private FilePath path;

  Shortcut(FilePath target) {
    this.target = target;
    this.path = target;
    FilePath all = Trail.real(FilePath.of("/tmp")).child("berm-links-" + Self.uid());
    try {
      ExactFiles.makeFolders(all);
      Optional<Stat> stat = Stat.of(all);
      if (stat.isPresent() && stat.get().owner() == Self.uid() && (stat.get().mode() & 022) == 0) {
        Entries.makeLink(all.child(target.name()), target.toString());
        path = all.child(target.name());
        for (ExactFiles.Entry entry : ExactFiles.list(all)) {
          Optional<String> text = ExactFiles.readLink(all.child(entry.name()));
          if (text.isPresent() && !Stat.exists(FilePath.of(text.get()))) {
            ExactFiles.remove(all.child(entry.name()));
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
        ExactFiles.remove(path);
      }
    } catch (Errno _) {
      // The next run tries again.
    }
  }
}
