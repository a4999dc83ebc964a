package dev.berm.changes;

import dev.berm.host.Host;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.Optional;

/**
 * One side of a change: a file, a link or a folder. On the host's side it may be any kind.
 *
 * @param mode the permission bits, without set-id bits
 * @param content a real path at which this version can be read
 */
public record Version(Stat.Kind kind, int mode, long size, FilePath content) {
  public static Version of(FilePath path, Stat stat) {
    return new Version(stat.kind(), stat.mode() & 0777, stat.size(), path);
  }

  static boolean isFolder(Optional<Version> version) {
    return version.isPresent() && version.get().isFolder();
  }

  /** The content of a small file, and otherwise nothing. */
  static String text(Optional<Version> version) {
    return version
        .filter(file -> file.kind == Stat.Kind.FILE)
        .map(file -> Host.textOf(file.content))
        .orElse("");
  }

  public boolean isFolder() {
    return kind == Stat.Kind.FOLDER;
  }
}
