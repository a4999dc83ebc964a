package dev.berm.git.format;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Follows what git's objects refer to. */
public final class ObjectWalk {
  private static final int MAX_COMMITS = 20_000;
  private static final int MAX_OTHERS = 2000;

  private ObjectWalk() {}

  /**
   * Like "git rev-list TIPS --not OTHERS". It goes by commit times, as git does, and may return too
   * many if those run backwards.
   */
  public static Set<String> commitsOnlyIn(
      GitObjects objects, Collection<String> tips, Collection<String> others) {
    Map<String, Commit> seen = new HashMap<>();
    Set<String> only = new HashSet<>();
    Queue<Commit> next = new PriorityQueue<>(Comparator.comparingLong(Commit::time).reversed());
    others.stream().distinct().limit(MAX_OTHERS).forEach(id -> reach(objects, id, seen, next));
    tips.forEach(id -> reach(objects, id, seen, next).ifPresent(only::add));
    Set<String> waiting = new HashSet<>(only);
    long oldest = Long.MAX_VALUE;
    while (!next.isEmpty()
        && !only.isEmpty()
        && seen.size() < MAX_COMMITS
        && (!waiting.isEmpty() || next.element().time() >= oldest)) {
      Commit commit = next.remove();
      waiting.remove(commit.id());
      boolean wanted = only.contains(commit.id());
      oldest = wanted ? Math.min(oldest, commit.time()) : oldest;
      for (String parent : commit.parents()) {
        if (reach(objects, parent, seen, next).isPresent() && wanted) {
          only.add(parent);
          waiting.add(parent);
        } else if (!wanted) {
          exclude(parent, seen, only, waiting);
        }
      }
    }
    return only;
  }

  /** Returns the commit's id if it is seen for the first time. */
  private static Optional<String> reach(
      GitObjects objects, String id, Map<String, Commit> seen, Queue<Commit> next) {
    Optional<Commit> commit = seen.containsKey(id) ? Optional.empty() : objects.commit(id);
    if (commit.isEmpty() || seen.putIfAbsent(commit.get().id(), commit.get()) != null) {
      return Optional.empty();
    }
    next.add(commit.get());
    return Optional.of(commit.get().id());
  }

  private static void exclude(
      String id, Map<String, Commit> seen, Set<String> only, Set<String> waiting) {
    for (Deque<String> next = new ArrayDeque<>(List.of(id)); !next.isEmpty(); ) {
      Commit commit = seen.get(next.pop());
      if (commit != null && only.remove(commit.id())) {
        waiting.remove(commit.id());
        next.addAll(commit.parents());
      }
    }
  }

  /**
   * Reports each object that some tips need, possibly twice, including unreadable ones. It skips a
   * commit's trees and blobs that a parent has at the same path.
   *
   * @param known the commits at which the walk stops
   * @param most the most commits to read
   */
  public static void needed(
      GitObjects objects,
      Collection<String> tips,
      Predicate<String> known,
      int most,
      Consumer<String> needed) {
    Set<String> seen = new HashSet<>();
    for (Deque<String> next = new ArrayDeque<>(tips); !next.isEmpty(); ) {
      List<String> chain = objects.peel(next.remove());
      chain.subList(0, chain.size() - 1).forEach(needed);
      String id = chain.getLast();
      if (!known.test(id) && seen.add(id)) {
        needed.accept(id);
        Optional<Commit> commit = seen.size() > most ? Optional.empty() : objects.commit(id);
        if (commit.isPresent()) {
          List<String> parents = commit.get().parents();
          next.addAll(parents);
          List<String> old =
              parents.stream()
                  .map(objects::commit)
                  .flatMap(Optional::stream)
                  .map(Commit::tree)
                  .toList();
          addTree(objects, new Folder(commit.get().tree(), old), needed);
        }
      }
    }
  }

  /** A tree, and those that the commit's parents have at its path. */
  private record Folder(String id, List<String> old) {}

  private static void addTree(GitObjects objects, Folder root, Consumer<String> needed) {
    Set<String> seen = new HashSet<>();
    for (Deque<Folder> next = new ArrayDeque<>(List.of(root)); !next.isEmpty(); ) {
      Folder folder = next.pop();
      if (folder.old.contains(folder.id) || !seen.add(folder.id)) {
        continue;
      }
      needed.accept(folder.id);
      List<Map<String, TreeEntry>> before =
          folder.old.stream().map(objects::tree).flatMap(Optional::stream).toList();
      objects
          .tree(folder.id)
          .orElse(Map.of())
          .forEach((name, entry) -> {
            List<String> old =
                before.stream()
                    .map(tree -> tree.get(name))
                    .filter(Objects::nonNull)
                    .map(TreeEntry::id)
                    .toList();
            if (entry.mode() == TreeEntry.FOLDER) {
              next.push(new Folder(entry.id(), old));
            } else if (entry.mode() != TreeEntry.SUBMODULE && !old.contains(entry.id())) {
              needed.accept(entry.id());
            }
          });
    }
  }
}
