package dev.berm.gate;

import dev.berm.backend.GateTable;
import dev.berm.git.GitFile;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A path in a git folder.
 *
 * @param names those that lead to it from that folder
 * @param certain whether the folder is named .git or was a git folder at launch. Any other merely
 *     has a HEAD, which is all that Berm can count on: git's other signs can be bound as sockets
 */
record GitPath(FilePath folder, List<String> names, boolean certain) {
  /**
   * @param known the git folders at launch
   * @param hasHead tells whether a folder has, or is about to have, a HEAD
   */
  static Optional<GitPath> of(FilePath path, Set<FilePath> known, Predicate<FilePath> hasHead) {
    FilePath outermost = null;
    for (FilePath at = path.parent(); !at.isRoot(); at = at.parent()) {
      outermost = isNamedGit(at) || known.contains(at) ? at : outermost;
      if (isNamedGit(at)) {
        break;
      }
    }
    if (outermost != null) {
      GitPath inside = in(outermost, path, true);
      // A bare repository may hold a work tree, and that a repository of its own.
      if (isNamedGit(outermost)
          || inside.isPart()
          || inside.names.size() == 1
          || Set.of("refs", "logs").contains(inside.names.getFirst())) {
        return Optional.of(inside);
      }
    }
    Optional<GitPath> found = Optional.empty();
    for (FilePath at = path; !at.isRoot(); at = at.parent()) {
      if (isPart(at.name()) && hasHead.test(at.parent())) {
        GitPath inside = in(at.parent(), path, false);
        found =
            found.isEmpty() || found.get().kind() == GitFile.OTHER || inside.kind() == GitFile.HOOK
                ? Optional.of(inside)
                : found;
      }
    }
    return found;
  }

  static boolean isNamedGit(FilePath path) {
    return path.name().equalsIgnoreCase(".git");
  }

  static boolean hasHead(FilePath folder) {
    Optional<Stat> head = Stat.of(folder.child("HEAD"));
    return head.isPresent() && head.get().kind() != Stat.Kind.FOLDER;
  }

  private static boolean isPart(String name) {
    return GateTable.GIT_PARTS.contains(name.toLowerCase(Locale.ROOT));
  }

  private static GitPath in(FilePath folder, FilePath path, boolean certain) {
    return new GitPath(folder, OsText.split(path.relativeTo(folder), '/'), certain);
  }

  boolean isPart() {
    return isPart(names.getFirst());
  }

  /** Also by its names in lower case, since the folder may ignore case. */
  GitFile kind() {
    GitFile kind = GitFile.of(names);
    return kind == GitFile.OTHER
        ? GitFile.of(names.stream().map(name -> name.toLowerCase(Locale.ROOT)).toList())
        : kind;
  }

  /** The folder under worktrees that is or holds the path. */
  Optional<FilePath> linkedFolder() {
    int at = names.getFirst().equals("modules") ? names.indexOf("worktrees") : 0;
    return at >= 0 && names.size() > at + 1 && names.get(at).equals("worktrees")
        ? Optional.of(folder.resolve(String.join("/", names.subList(0, at + 2))))
        : Optional.empty();
  }
}
