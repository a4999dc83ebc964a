package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.Repository;
import dev.berm.policy.files.SecretFiles;
import dev.berm.policy.files.SecretNames;
import dev.berm.workspace.hidden.HiddenFiles;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Checks the rename of a folder by the paths that its files would get. If any file's role would
 * change, the answer is EXDEV: mv then copies and deletes, and the gate checks each file.
 */
record FolderMoves(
    PathRoles roles,
    KnownRepositories repositories,
    ConfigWrites configs,
    NewGitFolders newGitFolders,
    HiddenFiles hidden) {

  /** Returns the errno that refuses the rename, or 0. The gate must hold its lock on names. */
  int check(FilePath from, FilePath to) throws IOException {
    if (!hidden.mayMove(from, to) || roles.rulePathsWithin(from).anyMatch(this::isFixed)) {
      return Errno.EBUSY;
    }
    if (changesRepository(from, to)) {
      return Errno.EXDEV;
    }
    boolean inGit = isInGit(from) || isInGit(to);
    if (!inGit && !mayMatter(from) && !mayMatter(to) && roles.rules().treatsAlike(from, to)) {
      return 0;
    }
    // Files moved into a host-run folder get a new meaning, even if they come from another one.
    if (roles.of(to, false) == PathRole.HOST_RUN && !NoFollowFiles.list(from).isEmpty()) {
      return Errno.EXDEV;
    }
    Predicate<FilePath> hasHead = folder -> GitPath.hasHead(folder.moved(to, from));
    for (FilePath file : TreeInspection.files(from, folder -> !roles.isHidden(folder))) {
      FilePath moved = file.moved(from, to);
      if (roles.protection(file).isPresent()) {
        return Errno.EBUSY;
      }
      if (roles.isHidden(file)) {
        continue;
      }
      if (roles.protection(moved).isPresent()
          || (roles.isHidden(moved) && !SecretNames.TABLE.holdsSecrets(moved))) {
        return Errno.EXDEV;
      }
      boolean link = Stat.is(file, Stat.Kind.LINK);
      PathRole before = roles.of(file, link, GitPath::hasHead);
      PathRole after = roles.of(moved, link, hasHead);
      if (!keepsMeaning(file, from, to, before, after)
          || (after == PathRole.POINTER && !keepsTarget(file, moved, from))
          || (after == PathRole.CONFIG && !keepsWorkTree(file, moved))) {
        return Errno.EXDEV;
      }
    }
    return 0;
  }

  /** Relative paths in a config start from the work tree, so a move can redirect them. */
  private boolean changesRepository(FilePath from, FilePath to) throws IOException {
    for (Repository old : repositories.within(from)) {
      FilePath workTree = old.workTree().moved(from, to);
      Repository moved = new Repository(workTree, old.gitFolder(), old.commonFolder());
      if (repositories.remotes.unsafePath(moved).isPresent()) {
        return true;
      }
    }
    return GitPath.isNamedGit(to)
        && newGitFolders.admit(new Repository(to.parent(), from, from)).isPresent();
  }

  /**
   * Whether a .git file still leads to the same git folder, or else to one that the gate filters.
   */
  private boolean keepsTarget(FilePath file, FilePath moved, FilePath from) {
    String text = OsText.ofFile(file);
    if (!GitPath.isNamedGit(moved) || Stat.is(file, Stat.Kind.LINK)) {
      return false;
    }
    return !text.startsWith(RemotePaths.POINTER)
        || text.startsWith(RemotePaths.POINTER + "/")
        || NewGitFolders.pointedTo(file, text).gitFolder().within(from)
        || roles.isPlainPointer(moved, text);
  }

  /** Moved higher up, a relative core.worktree could make a checkout write to the user's home. */
  private boolean keepsWorkTree(FilePath config, FilePath moved) {
    Predicate<String> mayBeWorkTree = configs.limits(moved.parent(), true).mayBeWorkTree();
    return ConfigParser.read(config).getOrDefault("core.worktree", List.of()).stream()
        .allMatch(path -> path.startsWith("/") || mayBeWorkTree.test(path));
  }

  private boolean keepsMeaning(
      FilePath file, FilePath from, FilePath to, PathRole before, PathRole after) {
    return switch (after) {
      case LOOSE_OBJECT, PACK_INDEX -> before == after && file.parent().parent().within(from);
      case INSTRUCTIONS -> before == after && roles.git(file).orElseThrow().folder().within(from);
      case ORDINARY, GIT_DATA -> !before.isStaged() || movesWithItsRepository(file, from, before);
      default ->
          before == after
              && !(after == PathRole.HOST_RUN
                  && !from.name().equals(to.name())
                  && roles.rules().patterns().all.stream()
                      .anyMatch(entry -> entry.glob().leadingParts().contains(to.name())));
    };
  }

  /** {@link KnownRepositories#moved} keeps such a file protected at its new path. */
  private boolean movesWithItsRepository(FilePath file, FilePath from, PathRole before) {
    if (before != PathRole.HOST_RUN) {
      return false;
    }
    Optional<GitPath> git = roles.git(file);
    return git.isPresent()
        ? GitPathKind.isHookTemplate(file.name()) && file.parent().parent().within(from)
        : roles.of(from, false) == PathRole.ORDINARY
            && SecretFiles.repositoryOf(file)
                .filter(own -> own.workTree().within(from))
                .isPresent();
  }

  private boolean isInGit(FilePath folder) {
    return GitPath.isNamedGit(folder) || roles.git(folder).isPresent();
  }

  private boolean mayMatter(FilePath folder) {
    return roles.rules().leadsToDenial(folder)
        || repositories.wouldRedirect(folder)
        || repositories.executes(folder);
  }

  /** Whether a path is a grant or the project, or is protected by the user's own rule. */
  private boolean isFixed(FilePath path) {
    return roles.rules().hasGrantAt(path) || roles.protection(path).isPresent();
  }
}
