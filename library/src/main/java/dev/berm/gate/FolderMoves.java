package dev.berm.gate;

import dev.berm.hidden.HiddenFiles;
import dev.berm.policy.EnvFiles;
import dev.berm.policy.FileRules;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.function.Predicate;

/**
 * Judges the rename of a folder by the names that its content would get. If any file would take on
 * or lose a role, the answer is EXDEV: mv then copies and deletes, and each file is judged alone.
 */
final class FolderMoves {
  private final FileRules rules;
  private final Roles roles;
  private final Repositories repositories;
  private final HiddenFiles hidden;

  FolderMoves(FileRules rules, Roles roles, Repositories repositories, HiddenFiles hidden) {
    this.rules = rules;
    this.roles = roles;
    this.repositories = repositories;
    this.hidden = hidden;
  }

  /** An errno, or zero. The names must be locked. */
  int objection(FilePath from, FilePath to) throws Errno {
    if (!hidden.mayMove(from, to) || holdsFixedPath(from)) {
      return Errno.EBUSY;
    }
    boolean inGit = isGits(from) || isGits(to);
    if (!inGit && !mayMatter(from) && !mayMatter(to) && rules.treatsAlike(from, to)) {
      return 0;
    }
    // The new name gives a protected folder's files a new meaning, even if both are protected.
    if (roles.of(to, false) == Role.HOST_RUN && !ExactFiles.list(from).isEmpty()) {
      return Errno.EXDEV;
    }
    Predicate<FilePath> hasHead =
        folder -> GitPath.hasHead(folder.within(to) ? from.resolve(folder.relativeTo(to)) : folder);
    for (FilePath file : Trees.files(from, folder -> !roles.isHidden(folder))) {
      FilePath moved = to.resolve(file.relativeTo(from));
      if (roles.protection(file).isPresent()) {
        return Errno.EBUSY;
      }
      if (roles.isHidden(file)) {
        continue;
      }
      if (roles.protection(moved).isPresent()
          || (roles.isHidden(moved) && !EnvFiles.holdsSecrets(moved.name()))) {
        return Errno.EXDEV;
      }
      boolean link = Stat.is(file, Stat.Kind.LINK);
      Role before = roles.of(file, link, GitPath::hasHead);
      Role after = roles.of(moved, link, hasHead);
      if (!keepsMeaning(file, from, to, before, after)) {
        return Errno.EXDEV;
      }
    }
    return 0;
  }

  private boolean keepsMeaning(FilePath file, FilePath from, FilePath to, Role before, Role after) {
    return switch (after) {
      case LOOSE_OBJECT, PACK_INDEX -> before == after && file.parent().parent().within(from);
      case INSTRUCTIONS -> before == after && roles.git(file).orElseThrow().folder().within(from);
      case ORDINARY, GIT_DATA -> !before.isStaged() || movesWithItsRepository(file, from, before);
      default ->
          before == after
              && !(after == Role.HOST_RUN
                  && !from.name().equals(to.name())
                  && rules.leadingNames().contains(to.name()));
    };
  }

  /** {@link Repositories#moved} keeps such a file protected at its new path. */
  private boolean movesWithItsRepository(FilePath file, FilePath from, Role before) {
    return before == Role.HOST_RUN
        && roles.of(from, false) == Role.ORDINARY
        && roles.git(file).isEmpty()
        && EnvFiles.repositoryOf(file).filter(own -> own.workTree().within(from)).isPresent();
  }

  private boolean isGits(FilePath folder) {
    return GitPath.isNamedGit(folder) || roles.git(folder).isPresent();
  }

  private boolean mayMatter(FilePath folder) {
    return rules.leadsToDenial(folder)
        || repositories.isOnTheWay(folder)
        || repositories.obeys(folder);
  }

  /** A grant, the project, or a path that the user's own rule protects. */
  private boolean holdsFixedPath(FilePath folder) {
    for (FilePath path : rules.paths().tailSet(folder, true)) {
      if (!path.within(folder)) {
        break;
      }
      if (Stat.exists(path) && (rules.hasGrantAt(path) || roles.protection(path).isPresent())) {
        return true;
      }
    }
    return false;
  }
}
