package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.TreeEntry;
import dev.berm.git.provenance.HistoryCache.History;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * A file that is gone from a work tree.
 *
 * @param vouching the locations whose trusted commits count
 */
record WorkTreeDeletion(
    HistoryCache histories, RepositoryPath location, List<RepositoryPath> vouching) {
  /** So many of the user's commits without the file make it their history, whatever came before. */
  private static final int ENOUGH_OWN_COMMITS = 1000;

  private static final int MAX_COMMITS = 100_000;

  boolean isExplained(Blob old, UnaryOperator<FilePath> view, Map<FilePath, String> heads)
      throws IOException {
    LocalHistory local = histories.of(location.repository()).local();
    FilePath git = location.repository().gitFolder();
    String head = heads.getOrDefault(git, "");
    if (head.isEmpty()) {
      head = local.head(git, view);
    }
    FilePath objects = local.objectsFolder();
    if (view.apply(objects).equals(objects)) {
      return isExplained(old, local.commits(), head);
    }
    try (Commits commits = new Commits(List.of(objects, view.apply(objects)))) {
      return isExplained(old, commits, head);
    }
  }

  private boolean isExplained(Blob old, Commits commits, String head) throws IOException {
    return commits.entry(head, location.path()).isEmpty()
        && wasTracked(old.matcher())
        && isAbsenceTrusted(commits, head);
  }

  /** A sandbox's commit does not count: it could commit any file, and then leave that branch. */
  private boolean wasTracked(Predicate<TreeEntry> old) throws IOException {
    for (RepositoryPath source : vouching) {
      if (histories.of(source.repository()).local().introduces(source.path(), old)) {
        return true;
      }
    }
    return onRemote(branch -> branch.everHad(location.path(), old));
  }

  /** Follows the commits that lack the file, back to the one that removed it or to the first. */
  private boolean isAbsenceTrusted(Commits commits, String head) throws IOException {
    String commit = head;
    for (int count = 0, own = 0; count < MAX_COMMITS; count++) {
      boolean isOwn = isOwn(commit);
      own += isOwn ? 1 : 0;
      Optional<String> parent = parentWithout(commits, commit);
      if (parent.isEmpty() || own == ENOUGH_OWN_COMMITS) {
        String last = commit;
        return isOwn || onRemote(branch -> branch.contains(last));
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

  private boolean isOwn(String commit) throws IOException {
    for (RepositoryPath source : vouching) {
      if (histories.of(source.repository()).local().hasOwnCommit(commit)) {
        return true;
      }
    }
    return false;
  }

  private boolean onRemote(Predicate<DefaultBranch> test) throws IOException {
    for (RepositoryPath source : vouching) {
      History history = histories.of(source.repository());
      if (history.remotes().anyBranch(source.repository().workTree(), test)) {
        return true;
      }
    }
    return false;
  }
}
