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
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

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
    Set<String> links = Set.copyOf(step.links());
    return Json.object(
        "number", step.number(),
        "command", Ellipsis.truncate(step.command(), MAX_COMMAND),
        "own", step.isOwnEdits(),
        "files",
            some(
                step.files(),
                file -> named(file.name(), word(file.kind()), links.contains(file.name()))),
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
    return named(name, word, false);
  }

  private static Object named(String name, String word, boolean isLink) {
    return Json.object("name", name, "word", word, "link", isLink);
  }

  private static <T> Object some(List<T> all, Function<T, Object> describe) {
    return Json.object(
        "total", all.size(), "first", all.stream().limit(MAX_NAMED).map(describe).toList());
  }

  /** The way back to the end of a step, or with "latest" what {@code berm undo RUN} takes back. */
  private Undo open(PageRequest request) {
    return request.has("latest") ? run.undo() : run.undoTo(request.index("step"));
  }

  Map<String, Object> preview(PageRequest request) {
    try (Undo undo = open(request)) {
      List<Change> all = rows(undo.list());
      return Json.object(
          "apply",
          undo.isOfApply(),
          "seen",
          undo.fingerprint(),
          "plain",
          effects(all, change -> !change.isConflict()),
          "changed",
          effects(all, change -> change.isConflict() && !undo.isUnsaved(change)),
          "unsaved",
          effects(all, change -> change.isConflict() && undo.isUnsaved(change)));
    }
  }

  /**
   * As under Changes, a folder goes with its content, and one last row stands for git's own files.
   */
  private static List<Change> rows(List<Change> all) {
    Predicate<Change> isImplied = ChangeRows.impliedFolders(all);
    return Stream.concat(
            all.stream()
                .filter(change ->
                    change.isConflict() || !(change.isInGitFolder() || isImplied.test(change))),
            all.stream().filter(UndoRoutes::isGitsOwn).limit(1))
        .toList();
  }

  private static boolean isGitsOwn(Change change) {
    return change.isInGitFolder() && !change.isConflict();
  }

  private static Object effects(List<Change> all, Predicate<Change> wanted) {
    return some(all.stream().filter(wanted).toList(), UndoRoutes::effect);
  }

  private static Object effect(Change change) {
    if (isGitsOwn(change)) {
      return named(ChangeRows.GITS_OWN, "restore");
    }
    String action = change.kind() == Change.Kind.DELETED ? "remove" : "restore";
    return named(
        change.name() + (change.isFolder() ? "/" : ""),
        change.isConflict() ? "stays" : action,
        change.isLink());
  }

  Map<String, Object> undo(PageRequest request) {
    try (Undo undo = open(request)) {
      if (!undo.fingerprint().equals(request.text("seen"))) {
        throw new BermException(
            "nothing was changed: the run's changes or your files are no longer as shown; look at them again");
      }
      List<Change> all = undo.list();
      List<Change> shown = rows(all);
      List<Change> undone =
          request.has("rest") ? undo.carryOut(all, Undo.Consent.REST) : undo.carryOut(all);
      int count = rows(undone).size();
      if (count == 0) {
        throw new BermException(
            "nothing was changed: no change can go back without those in conflict; move your own versions aside first");
      }
      String done =
          "Undid "
              + Quantity.count(count, "change")
              + (count < shown.size() ? ", and left " + (shown.size() - count) : "")
              + ". What was taken away is held, and Apply brings it back.";
      return ReviewRoutes.said(done, undo.notes());
    }
  }
}
