package dev.berm.changes;

import dev.berm.git.GitFile;
import dev.berm.git.GitIndex;
import dev.berm.git.RemotePaths;
import dev.berm.policy.Guards;
import dev.berm.sys.Contents;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What a path is to the host, as far as that decides how a change to it is treated.
 *
 * @param gitFolder the outermost git folder that is or holds the path
 * @param gitStays whether the host has that folder, and the change leaves it there
 * @param landed whether the changes here were on the host before, and so need no consent
 * @param swept whether every change here needs consent
 * @param lifted whether the user made the path writable against a default
 * @param bare whether the path is a folder that git would take for a bare repository
 */
record Place(
    Guards guards,
    FilePath path,
    Optional<FilePath> gitFolder,
    boolean gitStays,
    boolean guarded,
    boolean landed,
    boolean swept,
    boolean lifted,
    boolean bare) {
  static final Set<String> OBEYED_IF_BARE =
      Set.of("HEAD", "config", "config.worktree", "commondir", "hooks");

  /** The place of a layer's parent. What was swept out of a run in place needs consent. */
  static Place above(Layer layer, Guards guards) {
    FilePath parent = layer.root().parent();
    boolean swept = layer.swept();
    Optional<FilePath> git = guards.gitFolders().stream().filter(parent::within).findFirst();
    for (FilePath at = parent; swept && !at.isRoot(); at = at.parent()) {
      git = at.name().equals(".git") ? Optional.of(at) : git;
    }
    return new Place(
        guards, parent, git, git.isPresent(), swept, layer.landed(), swept, layer.landed(), false);
  }

  /** A place to which no rule applies. */
  static Place of(FilePath path, Optional<FilePath> gitFolder) {
    return new Place(
        Guards.read(List.of()), path, gitFolder, false, false, false, false, true, false);
  }

  Place enter(FilePath child, Optional<Version> host, Optional<Version> own) {
    boolean isLink = own.isPresent() && own.get().kind() == Stat.Kind.LINK;
    boolean named = child.name().equalsIgnoreCase(".git");
    boolean starts =
        gitFolder.isEmpty()
            && (named || guards.gitFolders().contains(child))
            && Version.isFolder(own.or(() -> host));
    boolean lifts = guards.lifts(child);
    boolean obeyed =
        (named && own.isPresent() && !own.get().isFolder() && !isPlainPointer(child, own.get()))
            || (own.isPresent() && redirectsRemote(child, own.get()))
            || (bare && own.isPresent() && OBEYED_IF_BARE.contains(child.name()));
    return new Place(
        guards,
        child,
        starts ? Optional.of(child) : gitFolder,
        starts ? Version.isFolder(host) && Version.isFolder(own) : gitStays,
        !lifts && ((guarded && !guards.exempts(child)) || obeyed || guards.protects(child, isLink)),
        landed,
        swept,
        lifted || lifts,
        gitFolder.isEmpty()
            && !starts
            && Version.isFolder(own)
            && NewRepositories.looksBare(child, own.orElseThrow().content()));
  }

  private boolean isPlainPointer(FilePath pointer, Version own) {
    return own.kind() == Stat.Kind.FILE
        && NewRepositories.isPlainPointer(
            pointer, Version.text(Optional.of(own)), guards.gitFolders(), _ -> false);
  }

  /** Whether a file would send a push to one of the user's remotes somewhere else. */
  private boolean redirectsRemote(FilePath file, Version own) {
    return own.kind() == Stat.Kind.FILE
        && guards.isRemote(file)
        && (own.size() > Settling.MAX_BASE
            || Version.text(Optional.of(own)).startsWith(RemotePaths.POINTER));
  }

  private List<String> names() {
    return gitFolder
        .map(git -> path.names().subList(git.names().size(), path.names().size()))
        .orElse(List.of());
  }

  private GitFile kind() {
    return gitFolder.isEmpty() || names().isEmpty() ? GitFile.OTHER : GitFile.of(names());
  }

  boolean isScratch() {
    return kind() == GitFile.SCRATCH;
  }

  boolean isFilteredConfig(Optional<Version> host, Optional<Version> own) {
    return !lifted
        && kind() == GitFile.CONFIG
        && (own.isPresent()
            ? own.get().kind() == Stat.Kind.FILE
            : guards.gitFolders().contains(path.parent()))
        && (host.isEmpty() ? own.isPresent() : host.get().kind() == Stat.Kind.FILE);
  }

  /** Every "git status" rewrites the index, so only its entries count. */
  boolean same(Optional<Version> first, Optional<Version> second) {
    if (first.isEmpty() || second.isEmpty()) {
      return first.isEmpty() && second.isEmpty();
    }
    Version a = first.get();
    Version b = second.get();
    if (a.kind() == Stat.Kind.FILE && b.kind() == a.kind() && kind() == GitFile.INDEX) {
      Optional<String> digest = GitIndex.digest(a.content(), path.parent());
      if (digest.isPresent() && digest.equals(GitIndex.digest(b.content(), path.parent()))) {
        return true;
      }
    }
    return a.kind() == b.kind()
        && a.mode() == b.mode()
        && a.size() == b.size()
        && Contents.equal(a.content(), b.content());
  }

  /** A file that an undo took away has its own attributes, unlike one from a sandbox's layer. */
  boolean bringsOtherAttributes(Optional<Version> host, Optional<Version> own) {
    return landed
        && gitFolder.isEmpty()
        && host.isPresent()
        && own.isPresent()
        && own.get().kind() == Stat.Kind.FILE
        && !Contents.sameAttributes(host.get().content(), own.get().content());
  }

  /**
   * Git's objects are only ever added, since the host's branches may need any of them. Its locks
   * are a dead process's, and its scratch files are not worth a conflict.
   */
  boolean keepsHosts(Optional<Version> host, Optional<Version> own, boolean conflict) {
    return isOnlyAdded()
        ? host.isPresent()
        : isScratch() && (conflict || (own.isPresent() && path.name().endsWith(".lock")));
  }

  boolean isOnlyAdded() {
    return gitStays && !names().isEmpty() && GitFile.isOnlyAdded(names());
  }

  Change change(Optional<Version> before, Optional<Version> after, boolean conflict) {
    boolean consent = gitFolder.isEmpty() ? guarded : !lifted && (swept || isObeyed(before, after));
    return new Change(
        path, before, after, gitFolder, consent && !landed, conflict && !isOnlyAdded());
  }

  private boolean isObeyed(Optional<Version> before, Optional<Version> after) {
    if (after.isEmpty() || after.get().isFolder()) {
      // Without its HEAD, git would pass the folder over and try the work tree itself.
      return (guarded && kind() != GitFile.CONFIG)
          || (before.isPresent()
              && (path.name().equals("HEAD") || kind() == GitFile.CONFIG)
              && guards.gitFolders().contains(path.parent()));
    }
    return NewRepositories.isObeyed(names(), after.get()) || (guarded && kind() != GitFile.CONFIG);
  }
}
