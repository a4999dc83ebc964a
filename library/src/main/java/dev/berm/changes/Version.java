package dev.berm.changes;

import dev.berm.host.Host;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One side of a change: a file, a link or a folder. On the host's side it may be any kind.
 *
 * @param mode the permission bits, without set-id bits
 * @param layer if there is one, the version is what it holds for the path. A path of their own
 *     would double the memory that many changes take.
 */
public record Version(Stat.Kind kind, int mode, long size, FilePath path, @Nullable Layer layer) {
  public Version(Stat.Kind kind, int mode, long size, FilePath content) {
    this(kind, mode, size, content, null);
  }

  /** A real path at which this version can be read. */
  public FilePath content() {
    return layer == null ? path : layer.held(path);
  }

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
        .map(file -> Host.textOf(file.content()))
        .orElse("");
  }

  public boolean isFolder() {
    return kind == Stat.Kind.FOLDER;
  }
}
