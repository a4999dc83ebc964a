package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Picks changes that can go together. The lists are sorted by path. */
public final class ChangeSelection {
  private ChangeSelection() {}

  public static boolean has(List<PathChange> all, FilePath path) {
    return at(all, path).isPresent();
  }

  /** The changes at or beneath some paths. */
  public static List<PathChange> beneath(List<PathChange> all, List<FilePath> paths) {
    return all.stream().filter(change -> change.path().withinAny(paths)).toList();
  }

  public static Optional<PathChange> at(List<PathChange> all, FilePath path) {
    int index = search(all, path);
    return index < 0 ? Optional.empty() : Optional.of(all.get(index));
  }

  /** The changes at or beneath one path, as a view. */
  static List<PathChange> within(List<PathChange> all, FilePath folder) {
    int index = search(all, folder);
    int first = index < 0 ? -1 - index : index;
    int end = first;
    while (end < all.size() && all.get(end).path().within(folder)) {
      end++;
    }
    return all.subList(first, end);
  }

  private static int search(List<PathChange> all, FilePath path) {
    return PagedList.search(all, change -> change.path().compareTo(path));
  }

  /** Adds the new folders that the chosen changes lie in. */
  public static List<PathChange> withFolders(List<PathChange> all, List<PathChange> chosen) {
    if (isAll(all, chosen)) {
      return all;
    }
    NavigableSet<FilePath> paths = paths(chosen);
    return all.stream()
        .filter(change ->
            paths.contains(change.path())
                || (change.makesFolder() && holdsAny(change.path(), paths)))
        .toList();
  }

  /**
   * Drops each chosen change that depends on one that was not chosen. Removing a folder depends on
   * removing its content, new content on its folder, and all of a git folder on any conflict in it.
   */
  public static List<PathChange> consistent(List<PathChange> all, List<PathChange> chosen) {
    if (isAll(all, chosen)) {
      return chosen;
    }
    NavigableSet<FilePath> in = paths(chosen);
    NavigableSet<FilePath> out = new TreeSet<>();
    Set<FilePath> barred = new HashSet<>();
    for (PathChange change : all) {
      if (!in.contains(change.path())) {
        out.add(change.path());
        if (change.makesFolder()) {
          barred.add(change.path());
        }
        if (change.conflict()) {
          change.gitFolder().ifPresent(barred::add);
        }
      }
    }
    return chosen.stream()
        .filter(change -> !(change.removesFolder() && holdsAny(change.path(), out)))
        .filter(change -> barred.isEmpty() || !liesIn(change.path(), barred))
        .toList();
  }

  /** For a discard: adds the changes that depend on the chosen ones. */
  public static List<PathChange> withDependants(List<PathChange> all, List<PathChange> chosen) {
    NavigableSet<FilePath> paths = paths(chosen);
    List<PathChange> rest = all.stream().filter(change -> !paths.contains(change.path())).toList();
    Set<FilePath> staying = paths(consistent(all, rest));
    return all.stream().filter(change -> !staying.contains(change.path())).toList();
  }

  /** The common case, which spares building sets of paths. */
  private static boolean isAll(List<PathChange> all, List<PathChange> chosen) {
    boolean same = all.size() == chosen.size();
    for (int i = 0; same && i < all.size(); i++) {
      same = all.get(i).path().equals(chosen.get(i).path());
    }
    return same;
  }

  private static NavigableSet<FilePath> paths(List<PathChange> changes) {
    NavigableSet<FilePath> paths = new TreeSet<>();
    changes.forEach(change -> paths.add(change.path()));
    return paths;
  }

  private static boolean holdsAny(FilePath folder, NavigableSet<FilePath> paths) {
    FilePath next = paths.higher(folder);
    return next != null && next.within(folder);
  }

  private static boolean liesIn(FilePath path, Set<FilePath> folders) {
    return folders.contains(path) || (!path.isRoot() && liesIn(path.parent(), folders));
  }
}
