package dev.berm.changes;

import dev.berm.git.GitFile;
import dev.berm.git.SafeConfig;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.policy.FileRules;
import dev.berm.policy.Guards;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Tells which parts of a repository that a sandbox made could have the host's git run something.
 */
public final class NewRepositories {
  private static final String POINTER = "gitdir: ";

  private NewRepositories() {}

  /** Whether a file or link below a git folder is one. Config is judged key by key instead. */
  static boolean isObeyed(List<String> names, Version version) {
    if (version.kind() == Stat.Kind.LINK) {
      return true;
    }
    return switch (GitFile.of(names)) {
      case HOOK -> true;
      case COMMONDIR, TODO ->
          version.size() > Settling.MAX_BASE
              || !GitFile.isHarmless(names, OsText.encode(Version.text(Optional.of(version))));
      default -> false;
    };
  }

  /** Whether git would take a folder for a repository, with the names of a layer's folder added. */
  static boolean looksBare(FilePath folder, FilePath upper) {
    return Guards.looksBare(
        name -> Stat.exists(upper.child(name)) || Stat.exists(folder.child(name)));
  }

  /** Whether a .git file leads to a submodule's or work tree's folder, whose content is vetted. */
  public static boolean isPlainPointer(FilePath pointer, String text, Set<FilePath> known) {
    if (!text.startsWith(POINTER) || text.indexOf('\n') != text.length() - 1) {
      return false;
    }
    String target = text.substring(POINTER.length(), text.length() - 1);
    FilePath folder = pointer.parent().resolve(target);
    if (!climbsFirst(target)
        || !Trail.real(folder).equals(folder)
        || target.contains("\0")
        || target.contains("\r")) {
      return false;
    }
    for (FilePath git = folder.parent(); !git.isRoot(); git = git.parent()) {
      if (known.contains(git) || (git.name().equals(".git") && pointer.within(git.parent()))) {
        List<String> names = OsText.split(folder.relativeTo(git), '/');
        return known.contains(folder)
            || (names.size() > 1
                && Set.of("modules", "worktrees").contains(names.getFirst())
                && GitFile.mayBeGitFolder(names));
      }
    }
    return false;
  }

  /** What of a sandbox's config may reach a git folder, given the folders that it could write. */
  public static SafeConfig.Limits limits(
      FilePath gitFolder, Project project, boolean isNew, Predicate<FilePath> writable) {
    return new SafeConfig.Limits(
        value -> mayBeWorkTree(gitFolder, value, project.root()),
        path -> mayBeRemote(gitFolder, path, project, isNew ? _ -> false : writable),
        isNew);
  }

  /**
   * A push runs the hooks at a remote's path. Nothing judges those in a private home, so the path
   * must not lead there, nor through a folder in which a sandbox could put a link to there.
   */
  private static boolean mayBeRemote(
      FilePath gitFolder, String path, Project project, Predicate<FilePath> writable) {
    Trail trail = Trail.of(gitFolder.name().equals(".git") ? gitFolder.parent() : gitFolder, path);
    return !path.startsWith("~")
        && !path.contains("%")
        && climbsFirst(path)
        && !FilePath.of(path).withinAny(FileRules.KERNEL_FOLDERS)
        && !trail.real().within(project.projects())
        && !writable.test(trail.real().parent())
        && trail.links().stream().noneMatch(link -> writable.test(link.path().parent()));
  }

  /** Whether a core.worktree keeps a checkout within the project. */
  private static boolean mayBeWorkTree(FilePath gitFolder, String value, FilePath project) {
    FilePath folder = gitFolder.resolve(value);
    return climbsFirst(value)
        && folder.within(project)
        && !folder.relativeTo(project).toLowerCase(Locale.ROOT).contains(".git")
        && Trail.real(folder).equals(folder);
  }

  /** After a name, ".." would lead wherever a link of that name says. */
  private static boolean climbsFirst(String path) {
    return OsText.split(path, '/').stream().dropWhile(".."::equals).noneMatch(".."::equals);
  }
}
