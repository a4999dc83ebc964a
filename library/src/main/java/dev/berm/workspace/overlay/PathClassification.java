package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitNames;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.filter.GitTargets;
import dev.berm.git.filter.RemotePaths;
import dev.berm.os.FileContents;
import dev.berm.policy.files.ProtectedPaths;
import java.util.Optional;

/**
 * The facts about a path that decide whether a change to it is filtered, dropped or needs consent.
 * Each is derived from that of the parent folder.
 *
 * @param gitFolder the outermost git folder that is or holds the path
 * @param gitStays whether the host has that folder, and the change leaves it there
 * @param lifted whether the user made the path writable against a default
 * @param bare whether the path is a folder that git would take for a bare repository
 */
record PathClassification(
    ProtectedPaths protectedPaths,
    UpperDir layer,
    FilePath path,
    Optional<FilePath> gitFolder,
    boolean gitStays,
    boolean isProtected,
    boolean lifted,
    boolean bare) {

  /** That of a layer's parent. In a layer of protected files, every change needs consent. */
  static PathClassification above(UpperDir dir, ProtectedPaths paths) {
    FilePath parent = dir.root().parent();

    Optional<FilePath> git = paths.gitFolders().stream().filter(parent::within).findFirst();
    for (FilePath at = parent; dir.protectedOnly() && !at.isRoot(); at = at.parent()) {
      git = at.name().equals(".git") ? Optional.of(at) : git;
    }
    return new PathClassification(
        paths, dir, parent, git, git.isPresent(), dir.protectedOnly(), dir.fromUndo(), false);
  }

  PathClassification enter(FilePath child, Optional<FileVersion> host, Optional<FileVersion> own) {
    boolean isLink = own.isPresent() && own.get().kind() == Stat.Kind.LINK;
    boolean named = GitPath.isNamedGit(child);
    boolean starts =
        gitFolder.isEmpty()
            && (named || protectedPaths.gitFolders().contains(child))
            && FileVersion.isFolder(own.or(() -> host));
    boolean lifts = protectedPaths.isOverridden(child);
    boolean redirectsGit =
        (named && own.isPresent() && !own.get().isFolder() && !isPlainPointer(child, own.get()))
            || (own.isPresent() && redirectsRemote(child, own.get()))
            || (bare
                && own.isPresent()
                && (child.name().equals("HEAD") || GitNames.CONTROLLING.contains(child.name())));
    return new PathClassification(
        protectedPaths,
        layer,
        child,
        starts ? Optional.of(child) : gitFolder,
        starts ? FileVersion.isFolder(host) && FileVersion.isFolder(own) : gitStays,
        !lifts
            && ((isProtected && !protectedPaths.exempts(child))
                || redirectsGit
                || protectedPaths.protects(child, isLink)),
        lifted || lifts,
        gitFolder.isEmpty()
            && !starts
            && FileVersion.isFolder(own)
            && looksBare(child, own.orElseThrow().content()));
  }

  private boolean isPlainPointer(FilePath pointer, FileVersion own) {
    return own.isFile()
        && GitTargets.isPlainPointer(
            pointer, FileVersion.text(Optional.of(own)), protectedPaths.gitFolders(), _ -> false);
  }

  /** Whether a file would send a push to one of the user's remotes somewhere else. */
  private boolean redirectsRemote(FilePath file, FileVersion own) {
    return own.isFile()
        && protectedPaths.isRemote(file)
        && (own.size() > OverlayNormalizer.MAX_BASE
            || FileVersion.text(Optional.of(own)).startsWith(RemotePaths.POINTER));
  }

  /** Whether git would take a folder for a repository once the upper folder's names are added. */
  private static boolean looksBare(FilePath folder, FilePath upper) {
    return GitNames.looksBare(
        name -> Stat.exists(upper.child(name)) || Stat.exists(folder.child(name)));
  }

  private GitPath git() {
    return GitPath.in(gitFolder.orElseThrow(), path);
  }

  private GitPathKind kind() {
    return gitFolder.isEmpty() ? GitPathKind.OTHER : git().kind();
  }

  boolean isFilteredConfig(Optional<FileVersion> host, Optional<FileVersion> own) {
    return !lifted
        && kind() == GitPathKind.CONFIG
        && (own.isPresent()
            ? own.get().isFile()
            : protectedPaths.gitFolders().contains(path.parent()))
        && (host.isEmpty() ? own.isPresent() : host.get().isFile());
  }

  boolean same(Optional<FileVersion> first, Optional<FileVersion> second) {
    return FileVersion.same(
        first, second, kind() == GitPathKind.INDEX ? Optional.of(path.parent()) : Optional.empty());
  }

  /** A file that an undo took away has its own ACL and xattrs, unlike a sandbox's. */
  boolean bringsOtherAttributes(Optional<FileVersion> host, Optional<FileVersion> own) {
    return layer.fromUndo()
        && gitFolder.isEmpty()
        && host.isPresent()
        && own.isPresent()
        && own.get().isFile()
        && !FileContents.sameAttributes(host.get().content(), own.get().content());
  }

  /**
   * An existing object is never replaced or removed, since the user's branches may need it. A lock
   * in a layer is a dead process's, and a scratch file is not worth a conflict.
   */
  boolean keepsUsersVersion(
      Optional<FileVersion> host, Optional<FileVersion> own, boolean conflict) {
    return isContentAddressed()
        ? host.isPresent()
        : kind() == GitPathKind.SCRATCH
            && (conflict || (own.isPresent() && path.name().endsWith(".lock")));
  }

  boolean isContentAddressed() {
    return gitStays && git().isContentAddressed();
  }

  PathChange change(Optional<FileVersion> before, Optional<FileVersion> after, boolean conflict) {
    boolean consent =
        gitFolder.isEmpty()
            ? isProtected
            : !lifted && (layer.protectedOnly() || needsConsent(before, after));
    boolean conflicts = conflict && !isContentAddressed();
    return new PathChange(path, before, after, gitFolder, consent && !layer.fromUndo(), conflicts);
  }

  private boolean needsConsent(Optional<FileVersion> before, Optional<FileVersion> after) {
    if (isProtected && kind() != GitPathKind.CONFIG) {
      return true;
    }
    if (after.isPresent() && !after.get().isFolder()) {
      return needsConsent(after.get());
    }
    // Without its HEAD, git would skip the git folder and try the work tree as a bare repository.
    return before.isPresent()
        && (path.name().equals("HEAD") || kind() == GitPathKind.CONFIG)
        && protectedPaths.gitFolders().contains(path.parent());
  }

  private boolean needsConsent(FileVersion file) {
    return file.kind() == Stat.Kind.LINK
        || switch (git().verdict(git -> !protectedPaths.gitFolders().contains(git))) {
          case CONSENT -> true;
          case BY_CONTENT ->
              file.size() > OverlayNormalizer.MAX_BASE
                  || !git().isHarmless(OsText.encode(FileVersion.text(Optional.of(file))));
          case DATA, LOOSE_OBJECT, PACK_INDEX, CONFIG -> false;
        };
  }
}
