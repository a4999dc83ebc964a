package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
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
final class RenameDetector {
  /** Comparing each with each is quadratic, so it is done only for a few small files. */
  private static final int MAX_COMPARISONS = 10_000;

  private static final int MAX_SIMILAR_SIZE = 256 << 10;
  private static final int SIMILAR_PERCENT = 50;

  private final Map<FilePath, PathChange> deleted = new LinkedHashMap<>();
  private final Map<FilePath, PathChange> added = new LinkedHashMap<>();
  private final Map<FilePath, DiffEntry> byTarget = new HashMap<>();
  private final Set<FilePath> sources = new HashSet<>();

  private RenameDetector() {}

  /** The changes in their order, with each rename in the place of its addition. */
  static List<DiffEntry> among(List<PathChange> changes, Predicate<PathChange> mayPair) {
    RenameDetector detector = new RenameDetector();
    for (PathChange change : changes) {
      if (change.before().isPresent() != change.after().isPresent()
          && DiffEntry.hasContent(only(change))
          && mayPair.test(change)) {
        (change.before().isPresent() ? detector.deleted : detector.added)
            .put(change.path(), change);
      }
    }
    if (!detector.deleted.isEmpty() && !detector.added.isEmpty()) {
      detector.pairEqual();
      detector.pairSameName();
      detector.pairSimilar();
    }
    List<DiffEntry> entries = new ArrayList<>(changes.size());
    for (PathChange change : changes) {
      if (!detector.sources.contains(change.path())) {
        DiffEntry rename = detector.byTarget.get(change.path());
        entries.add(rename != null ? rename : DiffEntry.of(change));
      }
    }
    return entries;
  }

  private static FileVersion only(PathChange change) {
    return change.before().isPresent() ? change.before().get() : change.after().orElseThrow();
  }

  private void pair(DiffEntry rename) {
    if (deleted.containsKey(rename.source().path()) && added.remove(rename.path()) != null) {
      deleted.remove(rename.source().path());
      sources.add(rename.source().path());
      byTarget.put(rename.path(), rename);
    }
  }

  /** Matches each addition with the first free deletion that has its key, and keeps what passes. */
  private void pairBy(
      Function<PathChange, @Nullable String> key, boolean edited, Predicate<DiffEntry> test) {
    Map<String, Deque<PathChange>> free = new HashMap<>();
    for (PathChange change : deleted.values()) {
      String name = key.apply(change);
      if (name != null) {
        free.computeIfAbsent(name, _ -> new ArrayDeque<>(1)).add(change);
      }
    }
    List<DiffEntry> candidates = new ArrayList<>();
    for (PathChange change : added.values()) {
      Deque<PathChange> matches = free.get(key.apply(change));
      if (matches != null && !matches.isEmpty()) {
        candidates.add(new DiffEntry(matches.remove(), change, edited));
      }
    }
    candidates.parallelStream().filter(test).toList().forEach(this::pair);
  }

  private void pairEqual() {
    Predicate<DiffEntry> same =
        rename -> DiffContent.same(only(rename.source()), only(rename.change()));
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
                    PathChange::path,
                    change -> only(change).size() + "/" + DiffContent.checksum(only(change))));
    pairBy(change -> sums.get(change.path()), false, same);
  }

  private static Set<Long> sizes(Map<FilePath, PathChange> changes) {
    Set<Long> sizes = new HashSet<>();
    changes.values().forEach(change -> sizes.add(only(change).size()));
    return sizes;
  }

  private void pairSameName() {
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
    List<PathChange> few = List.copyOf((fewDeleted ? deleted : added).values());
    List<Optional<SimilarityIndex>> indexes = few.stream().map(RenameDetector::index).toList();
    NavigableMap<Integer, List<DiffEntry>> byScore = new TreeMap<>();
    for (PathChange other : (fewDeleted ? added : deleted).values()) {
      Optional<SimilarityIndex> index = index(other);
      for (int i = 0; i < few.size(); i++) {
        DiffEntry rename =
            new DiffEntry(fewDeleted ? few.get(i) : other, fewDeleted ? other : few.get(i), true);
        byScore.computeIfAbsent(score(indexes.get(i), index), _ -> new ArrayList<>()).add(rename);
      }
    }
    for (List<DiffEntry> renames : byScore.tailMap(SIMILAR_PERCENT, true).reversed().values()) {
      renames.forEach(this::pair);
    }
  }

  private static int score(Optional<SimilarityIndex> one, Optional<SimilarityIndex> other) {
    return one.isPresent() && other.isPresent() ? one.get().score(other.get(), 100) : 0;
  }

  private static Optional<SimilarityIndex> index(PathChange change) {
    FileVersion version = only(change);
    if (version.kind() != Stat.Kind.FILE
        || version.size() == 0
        || version.size() > MAX_SIMILAR_SIZE) {
      return Optional.empty();
    }
    try {
      byte[] content = DiffContent.bytes(Optional.of(version));
      return Optional.of(
          SimilarityIndex.create(new ObjectLoader.SmallObject(Constants.OBJ_BLOB, content)));
    } catch (IOException | SimilarityIndex.TableFullException e) {
      return Optional.empty();
    }
  }
}
