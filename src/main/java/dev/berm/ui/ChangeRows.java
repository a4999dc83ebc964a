package dev.berm.ui;

import static java.util.Objects.requireNonNull;

import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.host.Host;
import dev.berm.patch.Report;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.Quantity;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Held changes as the page lists them: a row for each file or rename, and one for git's own. */
final class ChangeRows {
  /** Counting lines reads every file, so it is left out above this many changes. */
  private static final int MAX_COUNTED = 2000;

  private final ChangeSet set;
  private final List<Object> shown = new ArrayList<>();
  private final List<List<Change>> rows = new ArrayList<>();
  private final Object git;

  ChangeRows(Host host, ChangeSet set, boolean withCounts) {
    this.set = set;
    Map<FilePath, Change> byPath = new HashMap<>();
    Set<FilePath> parents = new HashSet<>();
    for (Change change : set.changes()) {
      byPath.put(change.path(), change);
      parents.add(change.path().parent());
    }
    Map<String, Object> report =
        Report.ofAll(host, set).json(withCounts && set.changes().size() <= MAX_COUNTED);
    git = Json.list(report, "git");
    List<Change> gitsOwn = new ArrayList<>();
    for (Object item : Json.list(report, "changes")) {
      Map<?, ?> entry = (Map<?, ?>) item;
      List<Change> changes =
          Stream.of("from", "path")
              .filter(entry::containsKey)
              .map(key ->
                  requireNonNull(byPath.get(set.project().resolve(String.valueOf(entry.get(key))))))
              .toList();
      Change change = changes.getLast();
      boolean plain = !change.guarded() && !change.conflict();
      if (plain && change.gitFolder().isPresent()) {
        gitsOwn.add(change);
      } else if (!(plain && isWholeFolder(change) && parents.contains(change.path()))) {
        shown.add(entry);
        rows.add(changes);
      }
    }
    if (!gitsOwn.isEmpty()) {
      shown.add(
          Json.object(
              "path",
              "git's own files, " + Quantity.count(gitsOwn.size(), "change"),
              "action",
              "git"));
      rows.add(gitsOwn);
    }
  }

  /** Whether a folder is added or deleted. If it has content, it goes with that. */
  private static boolean isWholeFolder(Change change) {
    return change.before().isEmpty() != change.after().isEmpty()
        && change.before().or(change::after).orElseThrow().isFolder();
  }

  Map<String, Object> describe() {
    return Json.object("rows", shown, "git", git, "notes", set.notes());
  }

  boolean areAll(List<Long> numbers) {
    return Set.copyOf(numbers).size() == rows.size();
  }

  /** The changes of some rows, sorted by path. */
  List<Change> of(List<Long> numbers) {
    if (numbers.isEmpty() || numbers.stream().anyMatch(number -> number >= rows.size())) {
      throw Request.malformed("rows");
    }
    return numbers.stream()
        .distinct()
        .flatMap(number -> rows.get(number.intValue()).stream())
        .sorted(Comparator.comparing(Change::path))
        .toList();
  }

  /** Adds the folders around some changes that have no row of their own. */
  List<Change> withFolders(List<Change> chosen) {
    Set<FilePath> paths = new HashSet<>();
    for (Change change : chosen) {
      FilePath path = change.path();
      while (paths.add(path) && !path.isRoot()) {
        path = path.parent();
      }
    }
    rows.forEach(row -> row.forEach(change -> paths.remove(change.path())));
    chosen.forEach(change -> paths.add(change.path()));
    return set.changes().stream().filter(change -> paths.contains(change.path())).toList();
  }
}
