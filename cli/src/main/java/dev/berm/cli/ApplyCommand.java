package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.Comparison;
import dev.berm.changes.Held;
import dev.berm.changes.HeldHome;
import dev.berm.changes.HeldNames;
import dev.berm.changes.SeenChanges;
import dev.berm.changes.Selection;
import dev.berm.host.Host;
import dev.berm.text.FilePath;
import dev.berm.text.Quantity;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** {@code berm apply}. */
final class ApplyCommand implements Command {
  static final int CONFLICT = 1;
  private static final int MAX_SHOWN = 50;

  @Override
  public List<String> options() {
    return List.of(
        Arguments.PROJECT,
        Arguments.CHOOSE,
        Arguments.PROTECTED,
        Arguments.MERGE,
        Arguments.REST,
        Arguments.FORCE);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    HeldChoice choice = HeldChoice.of(host, arguments);
    if (arguments.has(Arguments.REST) && arguments.has(Arguments.FORCE)) {
      throw new BermException(
          "--rest leaves conflicts out and --force applies them; give one of the two");
    }
    try (Held held = choice.open()) {
      return apply(held, choice, host, arguments, console);
    }
  }

  static int apply(Held held, HeldChoice choice, Host host, Arguments arguments, Console console) {
    Comparison comparison = held.compare();
    ChangeSet set = comparison.changeSet();
    List<Change> all = set.changes();
    List<Change> chosen = choice.among(all);
    if (arguments.has(Arguments.CHOOSE)) {
      chosen = Picker.choose("Apply", set, chosen, choice, host, console);
    }
    chosen = Selection.withFolders(all, chosen);
    if (arguments.has(Arguments.PROTECTED)) {
      requireUnchanged(new SeenChanges(held).changedSince(chosen), held, choice);
    } else {
      chosen = consented(chosen, set, new SeenChanges(held), choice, host, console);
    }
    Optional<List<Change>> settled =
        settle(Selection.whole(all, chosen), comparison, choice, arguments, console);
    if (settled.isEmpty()) {
      return CONFLICT;
    }
    chosen = Selection.whole(all, settled.get());
    if (!chosen.isEmpty()) {
      comparison.apply(chosen, console::say);
    }
    set.notes().forEach(console::say);
    int left = all.size() - chosen.size();
    if (left == 0) {
      HeldHome.keep(held, console::say);
    }
    console.say(
        (chosen.isEmpty()
                ? "applied nothing"
                : "applied " + Quantity.count(chosen.size(), "change"))
            + " of run "
            + HeldNames.runOf(held.name())
            + (left > 0 ? ", and holds " + left + " more" : "")
            + (chosen.isEmpty() ? "" : "; to take that back: berm undo"));
    choice.mentionOthers(set, console);
    return 0;
  }

  private static void requireUnchanged(List<Change> changed, Held held, HeldChoice choice) {
    if (!changed.isEmpty()) {
      throw new BermException(
          "applied nothing: the sandbox has changed "
              + choice.shown(changed.getFirst().path())
              + (changed.size() > 1 ? " and " + (changed.size() - 1) + " more" : "")
              + " since you last looked; read it again with: berm diff "
              + held.name());
    }
  }

  /** Leaves out what the host may run, unless the user agrees to it. */
  private static List<Change> consented(
      List<Change> chosen,
      ChangeSet set,
      SeenChanges seen,
      HeldChoice choice,
      Host host,
      Console console) {
    List<Change> guarded = chosen.stream().filter(Change::guarded).toList();
    if (guarded.isEmpty()) {
      return chosen;
    }
    console.say("the host may run what these say, so they need your consent:");
    List<Change> changed = seen.changedSince(guarded);
    list(
        guarded,
        choice,
        change -> changed.contains(change) ? " (changed since you last looked)" : "",
        console);
    seen.list(guarded);
    char answer = 'n';
    while (Prompt.personIsThere()
        && (answer = new Prompt(console).choose("Apply them too? [y]es, [d]iff, [n]o", "ydn"))
            == 'd') {
      seen.show(guarded);
      Picker.show(host, new ChangeSet(set.run(), set.project(), guarded, List.of()));
    }
    if (answer == 'y') {
      return chosen;
    }
    console.sayMore("They stay held. Read them with berm diff, then run: berm apply --protected");
    return chosen.stream().filter(change -> !change.guarded()).toList();
  }

  /** The changes to apply once conflicts are merged, forced or left out; empty to apply none. */
  private static Optional<List<Change>> settle(
      List<Change> chosen,
      Comparison comparison,
      HeldChoice choice,
      Arguments arguments,
      Console console) {
    List<Change> conflicts = chosen.stream().filter(Change::conflict).toList();
    if (conflicts.isEmpty()) {
      return Optional.of(chosen);
    }
    Map<FilePath, Change> merges = new HashMap<>();
    conflicts.forEach(
        change -> comparison.merged(change).ifPresent(merged -> merges.put(change.path(), merged)));
    console.say("the host has changed these too since the run started:");
    list(
        conflicts,
        choice,
        change -> merges.containsKey(change.path()) ? " (can be merged)" : "",
        console);
    boolean merge = arguments.has(Arguments.MERGE);
    boolean force = arguments.has(Arguments.FORCE);
    boolean rest = arguments.has(Arguments.REST);
    if (!merge && !force && !rest && Prompt.personIsThere()) {
      Prompt prompt = new Prompt(console);
      merge = !merges.isEmpty() && prompt.confirm("Merge those that can be merged?");
      rest =
          !(merge && merges.size() == conflicts.size())
              && prompt.confirm("Apply the rest, and keep the conflicts held?");
    }
    List<Change> settled = new ArrayList<>();
    for (Change change : chosen) {
      Change merged = merge ? merges.get(change.path()) : null;
      if (merged != null || force || !change.conflict()) {
        settled.add(merged == null ? change : merged);
      } else if (!rest) {
        console.sayMore(
            "Nothing was changed. Add "
                + (merges.isEmpty() || merge ? "" : "--merge to merge what can be merged, ")
                + "--rest to apply the rest, or --force to replace the host's versions.");
        return Optional.empty();
      }
    }
    return Optional.of(settled);
  }

  static void list(
      List<Change> changes, HeldChoice choice, Function<Change, String> remark, Console console) {
    changes.stream()
        .limit(MAX_SHOWN)
        .forEach(
            change -> console.sayMore("  " + choice.shown(change.path()) + remark.apply(change)));
    if (changes.size() > MAX_SHOWN) {
      console.sayMore("  and " + (changes.size() - MAX_SHOWN) + " more");
    }
  }
}
