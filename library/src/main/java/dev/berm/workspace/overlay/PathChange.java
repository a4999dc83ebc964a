package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import java.util.Comparator;
import java.util.Optional;

/**
 * What a run did to one path. A folder that is added or deleted has a change for itself and for
 * everything in it. A rename is a deletion and an addition.
 *
 * @param before what the run found, or the host's present version if that was not kept
 * @param gitFolder the outermost git folder that is or holds the path
 * @param needsConsent whether your machine may run what it says, so that applying it needs consent
 * @param conflict whether the host has changed the path too
 */
public record PathChange(
    FilePath path,
    Optional<FileVersion> before,
    Optional<FileVersion> after,
    Optional<FilePath> gitFolder,
    boolean needsConsent,
    boolean conflict) {
  public static final Comparator<PathChange> BY_PATH = Comparator.comparing(PathChange::path);

  /** A change in a git folder that needs no consent and is in no conflict. */
  public static PathChange inGit(
      FilePath gitFolder,
      FilePath path,
      Optional<FileVersion> before,
      Optional<FileVersion> after) {
    return new PathChange(path, before, after, Optional.of(gitFolder), false, false);
  }

  public PathChange withConflict(boolean other) {
    return new PathChange(path, before, after, gitFolder, needsConsent, other);
  }

  PathChange withVersions(Optional<FileVersion> from, Optional<FileVersion> to) {
    return new PathChange(path, from, to, gitFolder, needsConsent, conflict);
  }

  PathChange withoutConsent() {
    return new PathChange(path, before, after, gitFolder, false, conflict);
  }

  boolean makesFolder() {
    return FileVersion.isFolder(after) && !FileVersion.isFolder(before);
  }

  public boolean removesFolder() {
    return FileVersion.isFolder(before) && !FileVersion.isFolder(after);
  }

  /** {@link GitPathKind#OTHER} for a path outside git's folders. */
  public GitPathKind gitKind() {
    return gitFolder.map(git -> GitPath.in(git, path).kind()).orElse(GitPathKind.OTHER);
  }

  public boolean isContentAddressed() {
    return gitFolder.filter(git -> GitPath.in(git, path).isContentAddressed()).isPresent();
  }

  /** Whether two versions of this path are equal, as {@link FileVersion#same} has it. */
  public boolean same(Optional<FileVersion> first, Optional<FileVersion> second) {
    return FileVersion.same(
        first, second, Optional.of(path.parent()).filter(_ -> gitKind() == GitPathKind.INDEX));
  }
}
