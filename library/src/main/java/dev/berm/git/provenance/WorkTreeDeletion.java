package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * A file that is gone from a work tree.
 *
 * @param sources the locations whose trusted commits count
 */
record WorkTreeDeletion(
    HistoryCache histories, RepositoryPath location, List<RepositoryPath> sources) {
  /** After this many of the user's commits without the file, its absence is trusted. */
  private static final int ENOUGH_USERS_COMMITS = 1000;

  private static final int MAX_COMMITS = 100_000;

  private interface Evidence {
    boolean isIn(LocalHistory history, RepositoryPath source) throws IOException;
  }

  boolean isExplained(Blob old, UnaryOperator<FilePath> view, Map<FilePath, String> heads) {
    try {
      LocalHistory local = histories.of(location.repository());
      FilePath git = location.repository().gitFolder();
      String head = heads.getOrDefault(git, "");
      if (head.isEmpty()) {
        head = local.head(git, view);
      }
      FilePath objects = local.objectsFolder;
      if (view.apply(objects).equals(objects)) {
        return isExplained(old, local.commits, head);
      }
      try (Commits commits = new Commits(List.of(objects, view.apply(objects)))) {
        return isExplained(old, commits, head);
      }
    } catch (IOException e) {
      return false;
    }
  }

  private boolean isExplained(Blob old, Commits commits, String head) throws IOException {
    return commits.entry(head, location.path()).isEmpty()
        && wasTracked(old.matcher())
        && isAbsenceTrusted(commits, head);
  }

  /** A sandbox's commit does not count: it could commit any file, and then leave that branch. */
  private boolean wasTracked(Predicate<TreeEntry> old) throws IOException {
    return any((history, source) -> history.introduces(source.path(), old))
        || onRemote(branch -> branch.everHad(location.path(), old));
  }

  /** Follows the commits that lack the file, back to the one that removed it or to the first. */
  private boolean isAbsenceTrusted(Commits commits, String head) throws IOException {
    String commit = head;
    for (int count = 0, users = 0; count < MAX_COMMITS; count++) {
      String id = commit;
      boolean isUsers = any((history, _) -> history.hasUsersCommit(id));
      users += isUsers ? 1 : 0;
      Optional<String> parent = parentWithout(commits, commit);
      if (parent.isEmpty() || users == ENOUGH_USERS_COMMITS) {
        return isUsers || onRemote(branch -> branch.contains(id));
      }
      commit = parent.get();
    }
    return false;
  }

  private Optional<String> parentWithout(Commits commits, String commit) throws IOException {
    for (String parent : commits.get(commit).parents()) {
      if (commits.entry(parent, location.path()).isEmpty()) {
        return Optional.of(parent);
      }
    }
    return Optional.empty();
  }

  private boolean onRemote(Predicate<DefaultBranch> test) throws IOException {
    return any(
        (history, source) -> history.remotes.anyBranch(source.repository().workTree(), test));
  }

  private boolean any(Evidence evidence) throws IOException {
    for (RepositoryPath source : sources) {
      if (evidence.isIn(histories.of(source.repository()), source)) {
        return true;
      }
    }
    return false;
  }
}
