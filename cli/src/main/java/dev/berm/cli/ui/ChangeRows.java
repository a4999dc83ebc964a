package dev.berm.cli.ui;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.api.Change;
import dev.berm.api.Diff;
import dev.berm.api.HeldChanges;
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
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Changes as the page lists them: a row for each file or rename, and one for git's own. */
final class ChangeRows {
  /** Counting lines reads every file, so it is left out above this many changes. */
  private static final int MAX_COUNTED = 2000;

  /** The name of the row for all plain changes in git's folders. */
  static final String GITS_OWN = "git's own files";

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
    all.forEach(change -> byName.put(change.name(), change));
    Predicate<Change> isImplied = impliedFolders(all);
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
      } else if (!(plain && isImplied.test(change))) {
        shown.add(entry);
        rows.add(changes);
      }
    }
    if (!gitsOwn.isEmpty()) {
      shown.add(Json.object("path", GITS_OWN, "action", "git"));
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

  /** Tells the added or deleted folders that have content, and go with that. */
  static Predicate<Change> impliedFolders(List<Change> all) {
    Set<Path> parents = new HashSet<>();
    all.forEach(change -> parents.add(change.path().getParent()));
    return change ->
        change.kind() != Change.Kind.MODIFIED
            && change.isFolder()
            && parents.contains(change.path());
  }

  Map<String, Object> describe(List<String> notes, String fingerprint) {
    return Json.object("rows", shown, "git", git, "notes", notes, "seen", fingerprint);
  }

  int size() {
    return rows.size();
  }

  /** The numbers of the rows that have any of these changes. */
  List<Long> touchedBy(List<Change> changes) {
    Set<String> names = names(changes);
    return numbers(row -> row.stream().anyMatch(change -> names.contains(change.name())));
  }

  /** The numbers of the rows that have only these changes. */
  List<Long> coveredBy(List<Change> changes) {
    Set<String> names = names(changes);
    return numbers(row -> row.stream().allMatch(change -> names.contains(change.name())));
  }

  private static Set<String> names(List<Change> changes) {
    return changes.stream().map(Change::name).collect(Collectors.toSet());
  }

  private List<Long> numbers(Predicate<List<Change>> test) {
    return IntStream.range(0, rows.size())
        .filter(i -> test.test(rows.get(i)))
        .asLongStream()
        .boxed()
        .toList();
  }

  String name(long number) {
    return String.valueOf(((Map<?, ?>) shown.get((int) number)).get("path"));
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

  /** Adds the folders that have no row of their own, and hold no row that was left out. */
  List<Change> withFolders(List<Change> chosen) {
    Set<String> names = names(chosen);
    Set<Path> staying = new HashSet<>();
    for (List<Change> row : rows) {
      for (Change change : row) {
        Path path = names.contains(change.name()) ? null : change.path();
        while (path != null && staying.add(path)) {
          path = path.getParent();
        }
      }
    }
    Set<String> inRows = names(rows.stream().flatMap(List::stream).toList());
    return all.stream()
        .filter(change ->
            inRows.contains(change.name())
                ? names.contains(change.name())
                : !staying.contains(change.path()))
        .toList();
  }
}
