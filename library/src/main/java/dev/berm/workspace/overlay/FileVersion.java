package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitIndex;
import dev.berm.os.FileContents;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One side of a change: a file, a link or a folder. On the host's side it may be any kind.
 *
 * @param mode the permission bits, without set-id bits
 * @param locator leads from the path to the content, if they differ. A path for each version would
 *     double the memory that many changes take.
 */
public record FileVersion(
    Stat.Kind kind, int mode, long size, FilePath path, @Nullable Locator locator) {
  /** Finds the file that holds a version. */
  public interface Locator {
    FilePath pathOf(FilePath path);
  }

  private record Numbered(long number) implements Locator {
    @Override
    public FilePath pathOf(FilePath folder) {
      return folder.child(Long.toString(number));
    }
  }

  public FileVersion(Stat.Kind kind, int mode, long size, FilePath content) {
    this(kind, mode, size, content, null);
  }

  /** A version that is stored in a folder under a number. */
  public static FileVersion numbered(
      Stat.Kind kind, int mode, long size, FilePath folder, long number) {
    return new FileVersion(kind, mode, size, folder, new Numbered(number));
  }

  /** A real path at which this version can be read. */
  public FilePath content() {
    return locator == null ? path : locator.pathOf(path);
  }

  public static FileVersion of(FilePath path, Stat stat) {
    return new FileVersion(stat.kind(), stat.permissions(), stat.size(), path);
  }

  /** What is at a path now. */
  static Optional<FileVersion> at(FilePath path) {
    return Stat.of(path).map(stat -> of(path, stat));
  }

  /** The content of a regular file, with another mode. */
  public static FileVersion ofFile(FilePath file, int mode) {
    return new FileVersion(Stat.Kind.FILE, mode, Stat.of(file).map(Stat::size).orElse(0L), file);
  }

  /** Writes content that neither side has, such as a merge, to a scratch file. */
  public static FileVersion write(FilePath file, byte[] content, int mode) throws IOException {
    NoFollowFiles.replace(file, content);
    return new FileVersion(Stat.Kind.FILE, mode, content.length, file);
  }

  public static boolean isFolder(Optional<FileVersion> version) {
    return version.isPresent() && version.get().isFolder();
  }

  /** The text of a small regular file, and otherwise an empty string. */
  public static String text(Optional<FileVersion> version) {
    return version
        .filter(FileVersion::isFile)
        .map(file -> OsText.ofFile(file.content()))
        .orElse("");
  }

  public boolean isFile() {
    return kind == Stat.Kind.FILE;
  }

  public boolean isFolder() {
    return kind == Stat.Kind.FOLDER;
  }

  /**
   * Whether two versions are equal. "git status" rewrites an index, so only its entries count.
   *
   * @param indexOf the git folder, if the versions are its index
   */
  public static boolean same(
      Optional<FileVersion> first, Optional<FileVersion> second, Optional<FilePath> indexOf) {
    if (first.isEmpty() || second.isEmpty()) {
      return first.isEmpty() && second.isEmpty();
    }
    return (indexOf.isPresent() || first.get().mode == second.get().mode)
        && first.get().sameContent(second.get(), indexOf);
  }

  /** Like {@link #same}, whatever the modes. */
  public boolean sameContent(FileVersion other, Optional<FilePath> indexOf) {
    if (kind != other.kind) {
      return false;
    }
    if (content().equals(other.content()) || (kind != Stat.Kind.FILE && kind != Stat.Kind.LINK)) {
      return true;
    }
    Optional<String> entries = indexOf.flatMap(git -> GitIndex.digest(content(), git));
    return entries.isPresent()
        ? entries.equals(GitIndex.digest(other.content(), indexOf.orElseThrow()))
        : size == other.size && FileContents.equal(content(), other.content());
  }
}
