package dev.berm.patch;

import dev.berm.changes.Change;
import dev.berm.changes.Version;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.eclipse.jgit.diff.SimilarityIndex;
import org.eclipse.jgit.lib.Constants;
import org.eclipse.jgit.lib.ObjectLoader;
import org.jspecify.annotations.Nullable;

/** Pairs deletions with additions of the same content, and then of similar content. */
final class Renames {
  /** Comparing each with each is quadratic, so it is done only for a few small files. */
  private static final int MAX_COMPARISONS = 10_000;

  private static final int MAX_SIMILAR_SIZE = 256 << 10;
  private static final int SIMILAR_PERCENT = 50;

  private final Map<FilePath, Change> deleted = new LinkedHashMap<>();
  private final Map<FilePath, Change> added = new LinkedHashMap<>();
  private final Map<FilePath, Delta> byTarget = new HashMap<>();
  private final Set<FilePath> sources = new HashSet<>();

  private Renames() {}

  /** The changes in their order, with each rename in the place of its addition. */
  static List<Delta> among(List<Change> changes, Predicate<Change> mayPair) {
    Renames renames = new Renames();
    for (Change change : changes) {
      if (change.before().isPresent() != change.after().isPresent()
          && Delta.hasContent(only(change))
          && mayPair.test(change)) {
        (change.before().isPresent() ? renames.deleted : renames.added).put(change.path(), change);
      }
    }
    if (!renames.deleted.isEmpty() && !renames.added.isEmpty()) {
      renames.pairEqual();
      renames.pairNamesakes();
      renames.pairSimilar();
    }
    List<Delta> deltas = new ArrayList<>(changes.size());
    for (Change change : changes) {
      if (!renames.sources.contains(change.path())) {
        Delta rename = renames.byTarget.get(change.path());
        deltas.add(rename != null ? rename : Delta.of(change));
      }
    }
    return deltas;
  }

  private static Version only(Change change) {
    return change.before().isPresent() ? change.before().get() : change.after().orElseThrow();
  }

  private void pair(Delta rename) {
    if (deleted.containsKey(rename.source().path()) && added.remove(rename.path()) != null) {
      deleted.remove(rename.source().path());
      sources.add(rename.source().path());
      byTarget.put(rename.path(), rename);
    }
  }

  /** Matches each addition with the first free deletion that has its key, and keeps what passes. */
  private void pairBy(
      Function<Change, @Nullable String> key, boolean edited, Predicate<Delta> test) {
    Map<String, Deque<Change>> free = new HashMap<>();
    for (Change change : deleted.values()) {
      String name = key.apply(change);
      if (name != null) {
        free.computeIfAbsent(name, _ -> new ArrayDeque<>(1)).add(change);
      }
    }
    List<Delta> candidates = new ArrayList<>();
    for (Change change : added.values()) {
      Deque<Change> matches = free.get(key.apply(change));
      if (matches != null && !matches.isEmpty()) {
        candidates.add(new Delta(matches.remove(), change, edited));
      }
    }
    candidates.parallelStream().filter(test).toList().forEach(this::pair);
  }

  private void pairEqual() {
    Predicate<Delta> same = rename -> Content.same(only(rename.source()), only(rename.change()));
    // A moved folder keeps names, sizes and order, so its files pair up without being hashed.
    pairBy(change -> only(change).size() + "/" + change.path().name(), false, same);
    Set<Long> sizes = sizes(deleted);
    sizes.retainAll(sizes(added));
    sizes.remove(0L); // empty files have nothing in common
    Map<FilePath, String> sums =
        Stream.concat(deleted.values().stream(), added.values().stream())
            .filter(change -> sizes.contains(only(change).size()))
            .toList()
            .parallelStream()
            .collect(
                Collectors.toConcurrentMap(
                    Change::path,
                    change -> only(change).size() + "/" + Content.checksum(only(change))));
    pairBy(change -> sums.get(change.path()), false, same);
  }

  private static Set<Long> sizes(Map<FilePath, Change> changes) {
    Set<Long> sizes = new HashSet<>();
    changes.values().forEach(change -> sizes.add(only(change).size()));
    return sizes;
  }

  private void pairNamesakes() {
    pairBy(
        change -> change.path().name(),
        true,
        rename -> score(index(rename.source()), index(rename.change())) >= SIMILAR_PERCENT);
  }

  private void pairSimilar() {
    long comparisons = (long) deleted.size() * added.size();
    if (comparisons == 0 || comparisons > MAX_COMPARISONS) {
      return;
    }
    // Only the smaller side's indexes are held at once.
    boolean fewDeleted = deleted.size() <= added.size();
    List<Change> few = List.copyOf((fewDeleted ? deleted : added).values());
    List<Optional<SimilarityIndex>> indexes = few.stream().map(Renames::index).toList();
    NavigableMap<Integer, List<Delta>> byScore = new TreeMap<>();
    for (Change other : (fewDeleted ? added : deleted).values()) {
      Optional<SimilarityIndex> index = index(other);
      for (int i = 0; i < few.size(); i++) {
        byScore
            .computeIfAbsent(score(indexes.get(i), index), _ -> new ArrayList<>())
            .add(
                fewDeleted
                    ? new Delta(few.get(i), other, true)
                    : new Delta(other, few.get(i), true));
      }
    }
    byScore
        .tailMap(SIMILAR_PERCENT, true)
        .reversed()
        .values()
        .forEach(all -> all.forEach(this::pair));
  }

  private static int score(Optional<SimilarityIndex> one, Optional<SimilarityIndex> other) {
    return one.isPresent() && other.isPresent() ? one.get().score(other.get(), 100) : 0;
  }

  private static Optional<SimilarityIndex> index(Change change) {
    Version version = only(change);
    if (version.kind() != Stat.Kind.FILE
        || version.size() == 0
        || version.size() > MAX_SIMILAR_SIZE) {
      return Optional.empty();
    }
    try {
      byte[] content = Content.bytes(Optional.of(version));
      return Optional.of(
          SimilarityIndex.create(new ObjectLoader.SmallObject(Constants.OBJ_BLOB, content)));
    } catch (IOException | SimilarityIndex.TableFullException e) {
      return Optional.empty();
    }
  }
}
