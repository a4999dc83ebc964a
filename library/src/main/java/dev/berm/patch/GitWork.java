package dev.berm.patch;

import dev.berm.changes.Change;
import dev.berm.git.Commit;
import dev.berm.git.GitObjects;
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
 * @param commits those that the host lacks and that a moved reference leads to, the tips first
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
    Map<FilePath, FilePath> heldStores = heldStores(changes);
    List<GitWork> works = new ArrayList<>();
    refs.forEach((folder, own) -> {
      List<Refs.Move> moves = own.moves();
      // A linked work tree's objects are two folders up.
      boolean linked = folder.parent().name().equals("worktrees") && !folder.equals(outermost);
      FilePath store = (linked ? folder.parent().parent() : folder).child("objects");
      if (!moves.isEmpty()) {
        works.add(walk(folder, moves, store, heldStores.getOrDefault(store, store)));
      }
    });
    return works;
  }

  /** Where the run's additions to each "objects" folder are held. */
  private static Map<FilePath, FilePath> heldStores(List<Change> changes) {
    Map<FilePath, FilePath> stores = new HashMap<>();
    for (Change change : changes) {
      FilePath store = change.path().parent().parent();
      if (store.name().equals("objects") && change.after().isPresent()) {
        stores.put(store, change.after().get().content().parent().parent());
      }
    }
    return stores;
  }

  private static GitWork walk(
      FilePath folder, List<Refs.Move> moves, FilePath store, FilePath held) {
    // What was only fetched is not the run's work.
    Deque<String> next = new ArrayDeque<>();
    moves.stream()
        .filter(move -> !move.name().startsWith("refs/remotes/"))
        .forEach(move -> next.add(move.after()));
    Set<String> seen = new HashSet<>();
    Map<String, Commit> commits = new LinkedHashMap<>();
    try (GitObjects hosts = new GitObjects(List.of(store));
        GitObjects runs = new GitObjects(List.of(held))) {
      while (!next.isEmpty() && commits.size() < MAX_COMMITS && seen.size() < 10 * MAX_COMMITS) {
        String id = next.remove();
        Optional<Commit> commit = seen.add(id) ? runs.commit(id) : Optional.empty();
        if (commit.isPresent() && hosts.commit(commit.get().id()).isEmpty()) {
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
