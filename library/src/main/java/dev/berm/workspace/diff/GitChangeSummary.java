package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.Commit;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.ObjectWalk;
import dev.berm.git.format.RefStore;
import dev.berm.workspace.overlay.ObjectChanges;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * What a run did in one git folder, in git's own terms.
 *
 * @param commits the new ones that a moved reference leads to, the tips first
 * @param complete whether that is all of them
 */
record GitChangeSummary(
    FilePath folder, List<RefDiff.Move> moves, List<Commit> commits, boolean complete) {
  private static final int MAX_COMMITS = 1000;

  /** Takes the changes in one outermost git folder, and leaves out folders where nothing moved. */
  static List<GitChangeSummary> of(FilePath outermost, List<PathChange> changes) {
    Map<FilePath, RefDiff> refs = new TreeMap<>();
    for (PathChange change : changes) {
      RefDiff.ownerOf(change.path(), outermost)
          .ifPresent(owner -> refs.computeIfAbsent(owner, RefDiff::new).add(change));
    }
    List<GitChangeSummary> summaries = new ArrayList<>();
    refs.forEach((folder, own) -> {
      List<RefDiff.Move> moves = own.moves();
      // A linked work tree's objects are two folders up.
      boolean linked = folder.parent().name().equals("worktrees") && !folder.equals(outermost);
      if (!moves.isEmpty()) {
        summaries.add(walk(folder, moves, linked ? folder.parent().parent() : folder, changes));
      }
    });
    return summaries;
  }

  /**
   * A commit is new if the host lacks it, the run wrote its loose object, or only moved refs reach
   * it.
   */
  private static GitChangeSummary walk(
      FilePath folder, List<RefDiff.Move> moves, FilePath common, List<PathChange> changes) {
    // Fetched commits are not listed, since the run did not make them.
    Deque<String> next = new ArrayDeque<>();
    moves.stream()
        .filter(move -> !move.name().startsWith("refs/remotes/"))
        .forEach(move -> next.add(move.after()));
    Set<String> seen = new HashSet<>();
    Map<String, Commit> commits = new LinkedHashMap<>();
    try (GitObjects hosts = ObjectChanges.own(common, List.of());
        GitObjects added = ObjectChanges.added(common, changes);
        GitObjects all = ObjectChanges.own(common, changes)) {
      Set<String> only =
          RefStore.ifReadable(common)
              .map(host -> {
                Map<String, String> before = new HashMap<>(host.values());
                moves.forEach(move -> before.put(move.name(), move.before()));
                return ObjectWalk.commitsOnlyIn(all, next, before.values());
              })
              .orElse(Set.of());
      Predicate<String> isNew =
          id -> only.contains(id) || added.looseFile(id).isPresent() || hosts.commit(id).isEmpty();
      while (!next.isEmpty() && commits.size() < MAX_COMMITS && seen.size() < 10 * MAX_COMMITS) {
        String id = next.remove();
        Optional<Commit> commit = seen.add(id) ? all.commit(id) : Optional.empty();
        if (commit.map(Commit::id).filter(isNew).isPresent()) {
          commits.putIfAbsent(commit.get().id(), commit.get());
          next.addAll(commit.get().parents());
        }
      }
    }
    return new GitChangeSummary(folder, moves, childrenFirst(commits), next.isEmpty());
  }

  private static List<Commit> childrenFirst(Map<String, Commit> commits) {
    Map<String, Integer> children = new HashMap<>();
    for (Commit commit : commits.values()) {
      commit.parents().forEach(id -> children.merge(id, 1, Integer::sum));
    }
    Deque<Commit> ready = new ArrayDeque<>(commits.values());
    ready.removeIf(commit -> children.containsKey(commit.id()));
    List<Commit> ordered = new ArrayList<>();
    while (!ready.isEmpty()) {
      ordered.add(ready.pop());
      for (String id : ordered.getLast().parents()) {
        if (children.merge(id, -1, Integer::sum) == 0 && commits.containsKey(id)) {
          ready.push(commits.get(id));
        }
      }
    }
    return ordered;
  }
}
