package dev.berm.workspace.gate;

import dev.berm.backend.GateTable;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPathKind;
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
  private static final Set<String> STORES = Set.of("refs", "logs");

  /**
   * @param known the git folders at launch
   * @param hasHead tells whether a folder has, or is about to have, a HEAD
   */
  static Optional<GitPath> of(FilePath path, Set<FilePath> known, Predicate<FilePath> hasHead) {
    return inCertainFolder(path, known).or(() -> inFolderWithHead(path, hasHead));
  }

  /** The nearest .git, or else the outermost known folder. */
  private static Optional<GitPath> inCertainFolder(FilePath path, Set<FilePath> known) {
    Optional<GitPath> found = Optional.empty();
    for (FilePath at = path.parent(); !at.isRoot(); at = at.parent()) {
      if (isNamedGit(at)) {
        return Optional.of(in(at, path, true));
      }
      if (known.contains(at)) {
        found = Optional.of(in(at, path, true));
      }
    }
    // A bare repository may hold a work tree, whose files are not git's.
    return found.filter(
        git -> git.isPart() || git.names.size() == 1 || STORES.contains(git.names.getFirst()));
  }

  /** Any of several folders could be the repository, so the strictest reading holds. */
  private static Optional<GitPath> inFolderWithHead(FilePath path, Predicate<FilePath> hasHead) {
    Optional<GitPath> found = Optional.empty();
    for (FilePath at = path; !at.isRoot(); at = at.parent()) {
      if (isPart(at.name()) && hasHead.test(at.parent())) {
        GitPath outer = in(at.parent(), path, false);
        if (found.isEmpty()
            || found.get().kind() == GitPathKind.OTHER
            || outer.kind() == GitPathKind.HOOK) {
          found = Optional.of(outer);
        }
      }
    }
    return found;
  }

  static boolean isNamedGit(FilePath path) {
    return path.name().equalsIgnoreCase(".git");
  }

  /** Whether, going by its name, git may keep files in a folder that are judged as mere data. */
  static boolean mayHoldData(FilePath folder) {
    return isNamedGit(folder) || isPart(folder.name()) || STORES.contains(folder.name());
  }

  static boolean hasHead(FilePath folder) {
    Optional<Stat> head = Stat.of(folder.child("HEAD"));
    // Git cannot read a socket, and the gate does not see one bound.
    return head.isPresent()
        && head.get().kind() != Stat.Kind.FOLDER
        && head.get().kind() != Stat.Kind.SOCKET;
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
  GitPathKind kind() {
    GitPathKind kind = GitPathKind.of(names);
    return kind == GitPathKind.OTHER
        ? GitPathKind.of(names.stream().map(name -> name.toLowerCase(Locale.ROOT)).toList())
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
