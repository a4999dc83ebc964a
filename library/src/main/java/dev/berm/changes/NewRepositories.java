package dev.berm.changes;

import dev.berm.git.GitFile;
import dev.berm.host.Trail;
import dev.berm.policy.Guards;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * Tells which parts of a repository that a sandbox made could have the host's git run something.
 */
final class NewRepositories {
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
  static boolean isPlainPointer(FilePath pointer, String text, Set<FilePath> known) {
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

  /** Whether a core.worktree keeps a checkout within the project. */
  static boolean mayBeWorkTree(FilePath gitFolder, String value, FilePath project) {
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
