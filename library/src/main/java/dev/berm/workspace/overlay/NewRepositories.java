package dev.berm.workspace.overlay;

import static dev.berm.git.filter.RemotePaths.POINTER;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.git.filter.ConfigFilter;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.format.Repository;
import dev.berm.policy.ProtectedPaths;
import dev.berm.state.Project;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Tells which parts of a repository that a sandbox made could have the host's git run something.
 */
public final class NewRepositories {
  private NewRepositories() {}

  /** Whether a file or link below a git folder is one. Config is judged key by key instead. */
  static boolean isObeyed(List<String> names, FileVersion version) {
    if (version.kind() == Stat.Kind.LINK) {
      return true;
    }
    return switch (GitPathKind.of(names)) {
      case HOOK -> true;
      case COMMONDIR, TODO ->
          version.size() > OverlayNormalizer.MAX_BASE
              || !GitPathKind.isHarmless(
                  names, OsText.encode(FileVersion.text(Optional.of(version))));
      default -> false;
    };
  }

  /** Whether git would take a folder for a repository, with the names of a layer's folder added. */
  static boolean looksBare(FilePath folder, FilePath upper) {
    return ProtectedPaths.looksBare(
        name -> Stat.exists(upper.child(name)) || Stat.exists(folder.child(name)));
  }

  /**
   * Whether a .git file leads to a submodule's or work tree's folder, whose content is vetted.
   *
   * @param vetted tells that of a .git folder which is neither known nor above the file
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

  /** What of a sandbox's config may reach a git folder. */
  public static ConfigFilter.Limits limits(
      FilePath gitFolder, FilePath project, boolean isNew, Predicate<String> mayBeRemote) {
    return new ConfigFilter.Limits(
        value ->
            mayBeWorkTree(gitFolder, value, project) && (isNew || pointsBack(gitFolder, value)),
        path -> isLiteral(path) && mayBeRemote.test(path),
        isNew);
  }

  /**
   * For held changes. They may bring new work trees, from which a relative path leads elsewhere.
   */
  static ConfigFilter.Limits heldLimits(
      FilePath gitFolder, Project project, boolean isNew, Predicate<FilePath> writable) {
    Predicate<ResolvedPath> isOutOfReach =
        trail -> !mayLeadAstray(trail, project, writable) && !writable.test(trail.real().parent());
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
   * Whether a remote's path leads where nothing judges what a sandbox writes: into a private home,
   * through /proc into its /tmp, or through a link that a sandbox could turn to there.
   */
  public static boolean mayLeadAstray(
      ResolvedPath trail, Project project, Predicate<FilePath> writable) {
    return trail.touches(
            path -> path.within(project.projects()) || path.withinAny(FileRules.KERNEL_FOLDERS))
        || trail.links().stream().anyMatch(link -> writable.test(link.path().parent()));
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
