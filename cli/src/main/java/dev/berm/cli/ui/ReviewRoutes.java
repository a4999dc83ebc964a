package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.api.Change;
import dev.berm.api.HeldChanges;
import dev.berm.api.Run;
import dev.berm.core.os.Quantity;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * The routes for a run's held changes. No lock is held between requests, so each carries the
 * fingerprint of the state that the user saw, and is refused if that has changed.
 */
record ReviewRoutes(Run run) {
  static final int MAX_PATCH = 1 << 19;

  Map<String, Object> list() {
    try (HeldChanges held = run.changes()) {
      Map<String, Object> listing = new ChangeRows(held, true).describe();
      listing.putAll(Json.object("notes", held.notes(), "seen", held.fingerprint()));
      return listing;
    }
  }

  Map<String, Object> patch(String seen, List<Long> numbers) {
    return describe(ifUnchanged(seen, (held, rows) -> held.patch(rows.of(numbers), MAX_PATCH)));
  }

  static Map<String, Object> describe(String text) {
    return Json.object("text", text, "cut", !text.isEmpty() && !text.endsWith("\n"));
  }

  List<String> apply(String seen, List<Long> numbers, HeldChanges.Consent... consent) {
    return ifUnchanged(
        seen,
        (held, rows) -> {
          int all = held.list().size();
          List<Change> applied = held.apply(rows.withFolders(rows.of(numbers)), consent);
          if (applied.isEmpty()) {
            throw new BermException(
                "nothing was changed: those changes need others, such as their folder's; choose those too");
          }
          String done = "Applied " + tally(applied, all) + ". To take that back: berm undo";
          return Stream.concat(Stream.of(done), held.notes().stream()).toList();
        });
  }

  List<String> discard(String seen, List<Long> numbers) {
    return ifUnchanged(
        seen,
        (held, rows) -> {
          List<Change> all = held.list();
          List<Change> chosen = rows.of(numbers);
          List<Change> dropped = held.discard(rows.areAll(numbers) ? all : chosen);
          return List.of("Discarded " + tally(dropped, all.size()) + ".");
        });
  }

  private static String tally(List<Change> done, int all) {
    int left = all - done.size();
    return Quantity.count(done.size(), "change")
        + (left > 0 ? ", with " + left + " still held" : "");
  }

  private <T> T ifUnchanged(String seen, BiFunction<HeldChanges, ChangeRows, T> work) {
    try (HeldChanges held = run.changes()) {
      if (!held.fingerprint().equals(seen)) {
        throw new BermException(
            "nothing was changed: the held changes or your files are no longer as shown; look at them again");
      }
      return work.apply(held, new ChangeRows(held, false));
    }
  }
}
