package dev.berm.cli.ui;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.api.Change;
import dev.berm.api.Diff;
import dev.berm.api.HeldChanges;
import dev.berm.core.os.Quantity;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Changes as the page lists them: a row for each file or rename, and one for git's own. */
final class ChangeRows {
  /** Counting lines reads every file, so it is left out above this many changes. */
  private static final int MAX_COUNTED = 2000;

  private final List<Change> all;
  private final List<Object> shown = new ArrayList<>();
  private final List<List<Change>> rows = new ArrayList<>();
  private final Object git;

  ChangeRows(HeldChanges held, boolean withCounts) {
    this(held.list(), held::report, withCounts);
  }

  ChangeRows(Diff diff) {
    this(diff.list(), diff::report, true);
  }

  private ChangeRows(List<Change> all, Function<Boolean, String> reporter, boolean withCounts) {
    this.all = all;
    Map<String, Change> byName = new HashMap<>();
    Set<Path> parents = new HashSet<>();
    for (Change change : all) {
      byName.put(change.name(), change);
      parents.add(change.path().getParent());
    }
    Map<String, Object> report = parse(reporter.apply(withCounts && all.size() <= MAX_COUNTED));
    git = Json.list(report, "git");
    List<Change> gitsOwn = new ArrayList<>();
    for (Object item : Json.list(report, "changes")) {
      Map<?, ?> entry = (Map<?, ?>) item;
      List<Change> changes =
          Stream.of("from", "path")
              .filter(entry::containsKey)
              .map(key -> requireNonNull(byName.get(String.valueOf(entry.get(key)))))
              .toList();
      Change change = changes.getLast();
      boolean plain = !change.isProtected() && !change.isConflict();
      if (plain && change.isInGitFolder()) {
        gitsOwn.add(change);
      } else if (!(plain && isWholeFolder(change) && parents.contains(change.path()))) {
        shown.add(entry);
        rows.add(changes);
      }
    }
    if (!gitsOwn.isEmpty()) {
      String title = "git's own files, " + Quantity.count(gitsOwn.size(), "change");
      shown.add(Json.object("path", title, "action", "git"));
      rows.add(gitsOwn);
    }
  }

  private static Map<String, Object> parse(String report) {
    try {
      return Json.readObject(report.getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Whether a folder is added or deleted. If it has content, it goes with that. */
  private static boolean isWholeFolder(Change change) {
    return change.kind() != Change.Kind.MODIFIED && change.isFolder();
  }

  Map<String, Object> describe(List<String> notes, String fingerprint) {
    return Json.object("rows", shown, "git", git, "notes", notes, "seen", fingerprint);
  }

  boolean areAll(List<Long> numbers) {
    return Set.copyOf(numbers).size() == rows.size();
  }

  List<Change> of(List<Long> numbers) {
    if (numbers.isEmpty() || numbers.stream().anyMatch(number -> number >= rows.size())) {
      throw PageRequest.malformed("rows");
    }
    return numbers.stream()
        .distinct()
        .flatMap(number -> rows.get(number.intValue()).stream())
        .toList();
  }

  /** Adds the folders around some changes that have no row of their own. */
  List<Change> withFolders(List<Change> chosen) {
    Set<Path> paths = new HashSet<>();
    for (Change change : chosen) {
      Path path = change.path();
      while (path != null && paths.add(path)) {
        path = path.getParent();
      }
    }
    rows.forEach(row -> row.forEach(change -> paths.remove(change.path())));
    chosen.forEach(change -> paths.add(change.path()));
    return all.stream().filter(change -> paths.contains(change.path())).toList();
  }
}
