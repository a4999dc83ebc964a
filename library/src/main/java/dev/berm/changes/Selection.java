package dev.berm.changes;

import dev.berm.text.FilePath;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/** Picks changes that can go together. The lists are sorted by path. */
public final class Selection {
  private Selection() {}

  /** The changes at or beneath some paths. */
  public static List<Change> beneath(List<Change> all, List<FilePath> paths) {
    return all.stream().filter(change -> change.path().withinAny(paths)).toList();
  }

  /** Adds the new folders that the chosen changes lie in. */
  public static List<Change> withFolders(List<Change> all, List<Change> chosen) {
    if (isAll(all, chosen)) {
      return all;
    }
    NavigableSet<FilePath> paths = paths(chosen);
    return all.stream()
        .filter(change ->
            paths.contains(change.path())
                || (makesFolder(change) && holdsAny(change.path(), paths)))
        .toList();
  }

  /**
   * Leaves out what needs a change that is left out: a folder's deletion needs those of its
   * content, new content needs its folder, and a git folder with a conflict goes whole or not at
   * all.
   */
  public static List<Change> whole(List<Change> all, List<Change> chosen) {
    if (isAll(all, chosen)) {
      return chosen;
    }
    NavigableSet<FilePath> in = paths(chosen);
    NavigableSet<FilePath> out = new TreeSet<>();
    Set<FilePath> barred = new HashSet<>();
    for (Change change : all) {
      if (!in.contains(change.path())) {
        out.add(change.path());
        if (makesFolder(change)) {
          barred.add(change.path());
        }
        if (change.conflict()) {
          change.gitFolder().ifPresent(barred::add);
        }
      }
    }
    return chosen.stream()
        .filter(change -> !(removesFolder(change) && holdsAny(change.path(), out)))
        .filter(change -> barred.isEmpty() || !liesIn(change.path(), barred))
        .toList();
  }

  /** Adds what cannot stay without the chosen changes: the content of a folder that they make. */
  public static List<Change> withDependants(List<Change> all, List<Change> chosen) {
    NavigableSet<FilePath> paths = paths(chosen);
    Set<FilePath> staying =
        paths(whole(all, all.stream().filter(change -> !paths.contains(change.path())).toList()));
    return all.stream().filter(change -> !staying.contains(change.path())).toList();
  }

  /** The usual choice, which needs no sets of paths. */
  private static boolean isAll(List<Change> all, List<Change> chosen) {
    boolean same = all.size() == chosen.size();
    for (int i = 0; same && i < all.size(); i++) {
      same = all.get(i).path().equals(chosen.get(i).path());
    }
    return same;
  }

  private static boolean makesFolder(Change change) {
    return Version.isFolder(change.after()) && !Version.isFolder(change.before());
  }

  private static boolean removesFolder(Change change) {
    return Version.isFolder(change.before()) && !Version.isFolder(change.after());
  }

  private static NavigableSet<FilePath> paths(List<Change> changes) {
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
