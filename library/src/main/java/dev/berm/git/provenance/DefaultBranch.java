package dev.berm.git.provenance;

import dev.berm.git.format.TreeEntry;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** The history of a remote's HEAD. It is trusted even if a sandbox fetched the objects. */
final class DefaultBranch {
  /** A commit that is not on the branch costs a walk to its root, so that needs an end. */
  private static final int MAX_ANCESTORS = 100_000;

  private final String tip;
  private final Commits commits;
  private final CommitSearch search;
  private final Set<String> ancestors = new HashSet<>();
  private final Deque<String> unread = new ArrayDeque<>();

  DefaultBranch(String tip, Commits commits, CommitSearch.Command git) {
    this.tip = tip;
    this.commits = commits;
    this.search = new CommitSearch(git, List.of(tip), commits, () -> 0);
    ancestors.add(tip);
    unread.add(tip);
  }

  /** Continues the walk from where the last call stopped. */
  boolean contains(String commit) {
    while (!ancestors.contains(commit) && !unread.isEmpty() && ancestors.size() < MAX_ANCESTORS) {
      commits
          .find(unread.remove())
          .ifPresent(next -> next.parents().stream().filter(ancestors::add).forEach(unread::add));
    }
    return ancestors.contains(commit);
  }

  /** Whether one of its commits has a wanted entry at a path. */
  boolean everHad(String path, Predicate<TreeEntry> wanted) {
    return commits.has(tip, path, wanted) || search.finds(path, wanted, this::contains);
  }
}
