package dev.berm.patch;

import dev.berm.changes.Change;
import dev.berm.changes.ObjectChanges;
import dev.berm.git.Commit;
import dev.berm.git.GitObjects;
import dev.berm.git.ObjectWalk;
import dev.berm.text.FilePath;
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

/**
 * What a run did in one git folder, in git's own terms.
 *
 * @param commits the new ones that a moved reference leads to, the tips first
 * @param complete whether that is all of them
 */
record GitWork(FilePath folder, List<Refs.Move> moves, List<Commit> commits, boolean complete) {
  private static final int MAX_COMMITS = 1000;

  /** Takes the changes in one outermost git folder, and leaves out folders where nothing moved. */
  static List<GitWork> of(FilePath outermost, List<Change> changes) {
    Map<FilePath, Refs> refs = new TreeMap<>();
    for (Change change : changes) {
      Refs.ownerOf(change.path(), outermost)
          .ifPresent(owner -> refs.computeIfAbsent(owner, Refs::new).add(change));
    }
    List<GitWork> works = new ArrayList<>();
    refs.forEach((folder, own) -> {
      List<Refs.Move> moves = own.moves();
      // A linked work tree's objects are two folders up.
      boolean linked = folder.parent().name().equals("worktrees") && !folder.equals(outermost);
      if (!moves.isEmpty()) {
        works.add(walk(folder, moves, linked ? folder.parent().parent() : folder, changes));
      }
    });
    return works;
  }

  /** A commit is new if the host lacks it, if the changes bring it, or if only they lead to it. */
  private static GitWork walk(
      FilePath folder, List<Refs.Move> moves, FilePath common, List<Change> changes) {
    // What was only fetched is not the run's work.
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
          Refs.staying(common, moves)
              .map(others -> ObjectWalk.commitsOnlyIn(all, next, others))
              .orElse(Set.of());
      while (!next.isEmpty() && commits.size() < MAX_COMMITS && seen.size() < 10 * MAX_COMMITS) {
        String id = next.remove();
        Optional<Commit> commit = seen.add(id) ? all.commit(id) : Optional.empty();
        if (commit
            .map(Commit::id)
            .filter(own ->
                only.contains(own)
                    || added.looseFile(own).isPresent()
                    || hosts.commit(own).isEmpty())
            .isPresent()) {
          commits.putIfAbsent(commit.get().id(), commit.get());
          next.addAll(commit.get().parents());
        }
      }
    }
    return new GitWork(folder, moves, childrenFirst(commits), next.isEmpty());
  }

  private static List<Commit> childrenFirst(Map<String, Commit> commits) {
    Map<String, Integer> children = new HashMap<>();
    commits
        .values()
        .forEach(commit -> commit.parents().forEach(id -> children.merge(id, 1, Integer::sum)));
    Deque<Commit> ready = new ArrayDeque<>();
    commits.values().stream()
        .filter(commit -> !children.containsKey(commit.id()))
        .forEach(ready::add);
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
