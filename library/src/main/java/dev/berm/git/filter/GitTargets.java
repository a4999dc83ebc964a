package dev.berm.git.filter;

import static dev.berm.git.filter.RemotePaths.POINTER;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRules;
import dev.berm.git.format.Repository;
import dev.berm.state.Project;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Where a sandbox may send the user's git: by a .git file, by core.worktree or by a remote's path.
 * Each must lead to a folder whose writes are filtered, or that no sandbox can write.
 */
public final class GitTargets {
  private GitTargets() {}

  /**
   * Whether a .git file leads to the git folder of a submodule or a linked work tree.
   *
   * @param known the git folders at launch
   * @param vetted whether writes are filtered in a .git that is neither known nor above the file
   */
  public static boolean isPlainPointer(
      FilePath pointer, String text, Set<FilePath> known, Predicate<FilePath> vetted) {
    if (!text.startsWith(POINTER) || text.indexOf('\n') != text.length() - 1) {
      return false;
    }
    String target = text.substring(POINTER.length(), text.length() - 1);
    FilePath folder = pointer.parent().resolve(target);
    if (!climbsFirst(target)
        || !ResolvedPath.real(folder).equals(folder)
        || target.contains("\0")
        || target.contains("\r")) {
      return false;
    }
    for (FilePath git = folder.parent(); !git.isRoot(); git = git.parent()) {
      if (known.contains(git)
          || (git.name().equals(".git") && (pointer.within(git.parent()) || vetted.test(git)))) {
        List<String> names = OsText.split(folder.relativeTo(git), '/');
        return known.contains(folder)
            || (names.size() > 1
                && Set.of("modules", "worktrees").contains(names.getFirst())
                && GitPathKind.mayBeGitFolder(names));
      }
    }
    return false;
  }

  /** The limits on the paths in a config for a git folder. */
  public static ConfigFilter.Limits limits(
      FilePath gitFolder, FilePath project, boolean isNew, Predicate<String> mayBeRemote) {
    return new ConfigFilter.Limits(
        value ->
            mayBeWorkTree(gitFolder, value, project) && (isNew || pointsBack(gitFolder, value)),
        path -> isLiteral(path) && mayBeRemote.test(path),
        isNew);
  }

  /** For held changes, which may add work trees from which a relative path leads elsewhere. */
  public static ConfigFilter.Limits heldLimits(
      FilePath gitFolder, Project project, boolean isNew, Predicate<FilePath> writable) {
    Predicate<ResolvedPath> isOutOfReach =
        resolved ->
            !mayEscapeFilter(resolved, project, writable)
                && !writable.test(resolved.real().parent());
    return limits(
        gitFolder,
        project.root(),
        isNew,
        path ->
            path.startsWith("/")
                && RemotePaths.tried(FilePath.ROOT, path).stream().allMatch(isOutOfReach));
  }

  /** Git expands a leading ~ or %(prefix), and decodes a URL's escapes. */
  private static boolean isLiteral(String path) {
    return !path.startsWith("~") && !path.contains("%") && climbsFirst(path);
  }

  /**
   * Whether a remote's path leads where a sandbox's writes are not filtered: into a private home,
   * through /proc into its /tmp, or through a symbolic link that a sandbox can replace.
   */
  public static boolean mayEscapeFilter(
      ResolvedPath resolved, Project project, Predicate<FilePath> writable) {
    return resolved.touches(
            path -> path.within(project.projects()) || path.withinAny(FileRules.KERNEL_FOLDERS))
        || resolved.links().stream().anyMatch(link -> writable.test(link.path().parent()));
  }

  /** Whether a core.worktree keeps a checkout within the project. */
  private static boolean mayBeWorkTree(FilePath gitFolder, String value, FilePath project) {
    FilePath folder = gitFolder.resolve(value);
    return climbsFirst(value)
        && folder.within(project)
        && !folder.relativeTo(project).toLowerCase(Locale.ROOT).contains(".git")
        && ResolvedPath.real(folder).equals(folder);
  }

  /** Git moves a submodule by rewriting its .git file first, and then its core.worktree. */
  private static boolean pointsBack(FilePath gitFolder, String workTree) {
    return Repository.at(gitFolder.resolve(workTree))
        .filter(found -> found.gitFolder().equals(gitFolder))
        .isPresent();
  }

  /** After a name, ".." would lead wherever a link of that name says. */
  private static boolean climbsFirst(String path) {
    return OsText.split(path, '/').stream().dropWhile(".."::equals).noneMatch(".."::equals);
  }
}
