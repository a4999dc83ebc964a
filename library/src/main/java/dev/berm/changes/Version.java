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
 * @param locator leads from the path to the content, if they differ. A path for each version would
 *     double the memory that many changes take.
 */
public record Version(
    Stat.Kind kind, int mode, long size, FilePath path, @Nullable Locator locator) {
  /** Finds the file that holds a version. */
  public interface Locator {
    FilePath held(FilePath path);
  }

  private record Numbered(long number) implements Locator {
    @Override
    public FilePath held(FilePath folder) {
      return folder.child(Long.toString(number));
    }
  }

  public Version(Stat.Kind kind, int mode, long size, FilePath content) {
    this(kind, mode, size, content, null);
  }

  /** One whose file has a number for a name. */
  public static Version numbered(
      Stat.Kind kind, int mode, long size, FilePath folder, long number) {
    return new Version(kind, mode, size, folder, new Numbered(number));
  }

  /** A real path at which this version can be read. */
  public FilePath content() {
    return locator == null ? path : locator.held(path);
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
