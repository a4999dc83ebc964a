package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.api.Change;
import dev.berm.api.HeldChanges;
import dev.berm.api.Run;
import dev.berm.core.os.Quantity;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The routes for a run's held changes. No lock is held between requests, so each carries the
 * fingerprint of the state that the user saw, and is refused if that has changed.
 */
final class ReviewRoutes {
  static final int MAX_PATCH = 1 << 19;

  private ReviewRoutes() {}

  static Map<String, Object> list(Run run) {
    try (HeldChanges held = run.changes()) {
      return new ChangeRows(held, true).describe(held.notes(), held.fingerprint());
    }
  }

  /** Shows, applies or discards the rows that the request names, or says what that would do. */
  static Map<String, Object> onRows(String route, Runs.Entry run, PageRequest request) {
    String seen = request.text("seen");
    List<Long> numbers = request.numbers("rows");
    try (HeldChanges held = run.run().changes()) {
      if (!held.fingerprint().equals(seen)) {
        throw new BermException(
            "nothing was changed: the held changes or your files are no longer as shown; look at them again");
      }
      ChangeRows rows = new ChangeRows(held, false);
      if (route.equals("patch")) {
        Map<String, Object> patch = describe(held.patch(rows.of(numbers), MAX_PATCH));
        patch.put("outside", describe(held.patchOutside(rows.of(numbers), MAX_PATCH)));
        return patch;
      }
      List<Change> chosen = rows.withFolders(rows.of(numbers));
      boolean discards =
          route.equals("discard") || (route.equals("effect") && request.has("discard"));
      List<Change> going = discards ? held.wouldDiscard(chosen) : held.wouldApply(chosen);
      List<Long> needed = without(rows.touchedBy(going), numbers);
      if (route.equals("effect")) {
        return Json.object("needed", needed, "blocked", without(numbers, rows.coveredBy(going)));
      }
      if (!needed.isEmpty()) {
        throw new BermException(
            "nothing was changed: %s would go too, and is not chosen; choose it, or leave out what it depends on"
                .formatted(rows.name(needed.getFirst())));
      }
      if (discards) {
        return said("Discarded " + tally(rows, held.discard(chosen)) + ".", List.of());
      }
      List<Change> applied = held.apply(chosen, consent(request));
      if (applied.isEmpty()) {
        throw new BermException(
            "nothing was changed: those changes need others, such as their folder's; choose those too");
      }
      return said(
          "Applied %s. To take that back, choose Undo, or run: berm undo %s"
              .formatted(tally(rows, applied), run.selector()),
          held.notes());
    }
  }

  private static List<Long> without(List<Long> numbers, List<Long> others) {
    Set<Long> left = Set.copyOf(others);
    return numbers.stream().filter(number -> !left.contains(number)).toList();
  }

  private static HeldChanges.Consent[] consent(PageRequest request) {
    return Stream.of(HeldChanges.Consent.values())
        .filter(consent ->
            request.has(
                switch (consent) {
                  case PROTECTED -> "protected";
                  case MERGE -> "merge";
                  case OVERWRITE -> "force";
                }))
        .toArray(HeldChanges.Consent[]::new);
  }

  static Map<String, Object> describe(String patch) {
    return Json.object("text", patch, "cut", !patch.isEmpty() && !patch.endsWith("\n"));
  }

  static Map<String, Object> said(String done, List<String> notes) {
    return Json.object("said", Stream.concat(Stream.of(done), notes.stream()).toList());
  }

  /** Counts rows, as the page does. */
  private static String tally(ChangeRows rows, List<Change> done) {
    int count = rows.coveredBy(done).size();
    int left = rows.size() - count;
    return Quantity.count(count, "change") + (left > 0 ? ", with " + left + " still held" : "");
  }
}
