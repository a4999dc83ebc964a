package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.api.Change;
import dev.berm.api.Diff;
import dev.berm.api.Run;
import dev.berm.api.Step;
import dev.berm.api.Undo;
import dev.berm.core.os.Quantity;
import dev.berm.os.Ellipsis;
import dev.berm.state.Json;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * The routes for a run's diff, steps and undo. An undo carries the fingerprint of the state that
 * the user saw.
 */
record UndoRoutes(Run run) {
  private static final int MAX_NAMED = 50;
  private static final int MAX_COMMAND = 2000;

  /** An excerpt selects by name, since a live run's rows change. No name is opened as a path. */
  Map<String, Object> diff(String route, PageRequest request) {
    Set<String> wanted = Set.copyOf(request.texts("paths"));
    try (Diff diff = request.has("held") ? run.heldDiff() : run.diff()) {
      if (route.equals("diff")) {
        return new ChangeRows(diff).describe(diff.notes(), diff.fingerprint());
      }
      List<Change> chosen =
          diff.list().stream().filter(change -> wanted.contains(change.name())).toList();
      return ReviewRoutes.describe(diff.patch(chosen, ReviewRoutes.MAX_PATCH));
    }
  }

  /** The latest ones, the latest first. */
  Map<String, Object> steps(long count) {
    List<Step> steps = run.steps();
    return Json.object(
        "total", steps.size(),
        "steps", steps.reversed().stream().limit(count).map(UndoRoutes::describe).toList());
  }

  private static Object describe(Step step) {
    return Json.object(
        "number", step.number(),
        "command", Ellipsis.truncate(step.command(), MAX_COMMAND),
        "own", step.isOwnEdits(),
        "files", some(step.files(), file -> named(file.name(), word(file.kind()))),
        "commits",
            some(
                step.commits(),
                commit -> named(commit.id().substring(0, 8) + " " + commit.subject(), "commit")),
        "refs", some(step.refs(), ref -> named(ref, "ref")));
  }

  private static String word(Change.Kind kind) {
    return switch (kind) {
      case ADDED -> "added";
      case MODIFIED -> "edited";
      case DELETED -> "deleted";
    };
  }

  private static Object named(String name, String word) {
    return Json.object("name", name, "word", word);
  }

  private static <T> Object some(List<T> all, Function<T, Object> describe) {
    return Json.object(
        "total", all.size(), "first", all.stream().limit(MAX_NAMED).map(describe).toList());
  }

  /** What going back to the end of a step would do. */
  Map<String, Object> preview(int step) {
    try (Undo undo = run.undoTo(step)) {
      List<Change> all = undo.list();
      return Json.object(
          "seen", undo.fingerprint(),
          "plain", effects(all, change -> !change.isConflict()),
          "changed", effects(all, change -> change.isConflict() && !undo.isUnsaved(change)),
          "unsaved", effects(all, change -> change.isConflict() && undo.isUnsaved(change)));
    }
  }

  /** Git's own files come last, since there may be many. */
  private static Object effects(List<Change> all, Predicate<Change> wanted) {
    return some(
        all.stream().filter(wanted).sorted(Comparator.comparing(Change::isInGitFolder)).toList(),
        change ->
            named(
                change.name() + (change.isFolder() ? "/" : ""),
                change.isConflict()
                    ? "stays"
                    : change.kind() == Change.Kind.DELETED ? "remove" : "restore"));
  }

  Map<String, Object> undo(int step, String seen, boolean rest) {
    try (Undo undo = run.undoTo(step)) {
      if (!undo.fingerprint().equals(seen)) {
        throw new BermException(
            "nothing was changed: the run's changes or your files are no longer as shown; look at them again");
      }
      List<Change> all = undo.list();
      int count = (rest ? undo.carryOut(all, Undo.Consent.REST) : undo.carryOut(all)).size();
      if (count == 0) {
        throw new BermException(
            "nothing was changed: no change can go back without those in conflict; move your own versions aside first");
      }
      String done =
          "Undid "
              + Quantity.count(count, "change")
              + (count < all.size() ? ", and left " + (all.size() - count) : "")
              + ". What was taken away is held, and Apply brings it back.";
      return ReviewRoutes.said(done, undo.notes());
    }
  }
}
