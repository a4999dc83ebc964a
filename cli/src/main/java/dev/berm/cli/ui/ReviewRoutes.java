package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.api.Change;
import dev.berm.api.HeldChanges;
import dev.berm.api.Run;
import dev.berm.core.os.Quantity;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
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

  /** Shows, applies or discards the rows that the request names. */
  static Map<String, Object> onRows(String route, Run run, PageRequest request) {
    String seen = request.text("seen");
    List<Long> numbers = request.numbers("rows");
    try (HeldChanges held = run.changes()) {
      if (!held.fingerprint().equals(seen)) {
        throw new BermException(
            "nothing was changed: the held changes or your files are no longer as shown; look at them again");
      }
      ChangeRows rows = new ChangeRows(held, false);
      List<Change> all = held.list();
      List<Change> chosen = rows.of(numbers);
      if (route.equals("patch")) {
        return describe(held.patch(chosen, MAX_PATCH));
      }
      if (route.equals("discard")) {
        List<Change> dropped = held.discard(rows.areAll(numbers) ? all : chosen);
        return said("Discarded " + tally(dropped, all) + ".", List.of());
      }
      List<Change> applied = held.apply(rows.withFolders(chosen), consent(request));
      if (applied.isEmpty()) {
        throw new BermException(
            "nothing was changed: those changes need others, such as their folder's; choose those too");
      }
      return said(
          "Applied " + tally(applied, all) + ". To take that back: berm undo", held.notes());
    }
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

  private static String tally(List<Change> done, List<Change> all) {
    int left = all.size() - done.size();
    return Quantity.count(done.size(), "change")
        + (left > 0 ? ", with " + left + " still held" : "");
  }
}
