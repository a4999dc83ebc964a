package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.HeldHome;
import dev.berm.workspace.overlay.OverlayDiff;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.SeenChanges;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** {@code berm apply}. */
final class ApplyCommand implements StateCommand {
  static final Option PROTECTED = Option.toggle("--protected");
  private static final Option MERGE = Option.toggle("--merge");
  private static final Option FORCE = Option.toggle("--force");
  static final int CONFLICT = 1;
  private static final int MAX_SHOWN = 50;

  @Override
  public List<Option> options() {
    return List.of(Option.PROJECT, Option.CHOOSE, PROTECTED, MERGE, Option.REST, FORCE);
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    ChangeSelector selector = ChangeSelector.of(host, arguments);
    if (arguments.has(Option.REST) && arguments.has(FORCE)) {
      throw new BermException(
          "--rest leaves conflicts out and --force applies them; give one of the two");
    }
    try (ChangeStore store = selector.open()) {
      return apply(store, selector, host, arguments, console);
    }
  }

  static int apply(
      ChangeStore store,
      ChangeSelector selector,
      HostEnvironment host,
      Arguments arguments,
      Console console) {
    OverlayDiff diff = store.compare();
    ChangeSet set = diff.changeSet();
    List<PathChange> all = set.changes();
    List<PathChange> chosen = selector.select(all);
    if (arguments.has(Option.CHOOSE)) {
      chosen = InteractiveSelection.choose("Apply", set, chosen, selector, host, console);
    }
    chosen = ChangeSelection.withFolders(all, chosen);
    if (arguments.has(PROTECTED)) {
      requireUnchanged(new SeenChanges(store).changedSince(chosen), store, selector);
    } else {
      chosen = consented(chosen, set, new SeenChanges(store), selector, host, console);
    }
    Optional<List<PathChange>> settled =
        resolveConflicts(
            ChangeSelection.consistent(all, chosen), diff, selector, arguments, console);
    if (settled.isEmpty()) {
      return CONFLICT;
    }
    chosen = ChangeSelection.consistent(all, settled.get());
    if (!chosen.isEmpty()) {
      diff.apply(chosen, console::say);
    }
    set.notes().forEach(console::say);
    int left = all.size() - chosen.size();
    if (left == 0) {
      HeldHome.keep(store, console::say);
    }
    console.say(
        (chosen.isEmpty()
                ? "applied nothing"
                : "applied " + Quantity.count(chosen.size(), "change"))
            + " of run "
            + ChangeStoreLookup.runOf(store.name())
            + (left > 0 ? ", and holds " + left + " more" : "")
            + (chosen.isEmpty() ? "" : "; to take that back: berm undo"));
    selector.mentionOthers(set, console);
    return 0;
  }

  private static void requireUnchanged(
      List<PathChange> changed, ChangeStore store, ChangeSelector selector) {
    if (!changed.isEmpty()) {
      throw new BermException(
          "applied nothing: the sandbox has changed "
              + selector.shown(changed.getFirst().path())
              + (changed.size() > 1 ? " and " + (changed.size() - 1) + " more" : "")
              + " since you last looked; read it again with: berm diff "
              + store.name());
    }
  }

  /** Leaves out what the host may run, unless the user agrees to it. */
  private static List<PathChange> consented(
      List<PathChange> chosen,
      ChangeSet set,
      SeenChanges seen,
      ChangeSelector selector,
      HostEnvironment host,
      Console console) {
    List<PathChange> needConsent = chosen.stream().filter(PathChange::needsConsent).toList();
    if (needConsent.isEmpty()) {
      return chosen;
    }
    console.say("the host may run what these say, so they need your consent:");
    List<PathChange> changed = seen.changedSince(needConsent);
    list(
        needConsent,
        selector,
        change -> changed.contains(change) ? " (changed since you last looked)" : "",
        console);
    seen.list(needConsent);
    char answer = 'n';
    while (Prompt.isInteractive()
        && (answer = new Prompt(console).choose("Apply them too? [y]es, [d]iff, [n]o", "ydn"))
            == 'd') {
      seen.show(needConsent);
      InteractiveSelection.show(
          host, new ChangeSet(set.run(), set.project(), needConsent, List.of()));
    }
    if (answer == 'y') {
      return chosen;
    }
    console.sayMore("They stay held. Read them with berm diff, then run: berm apply --protected");
    return chosen.stream().filter(change -> !change.needsConsent()).toList();
  }

  /** The changes to apply once conflicts are merged, forced or left out; empty to apply none. */
  private static Optional<List<PathChange>> resolveConflicts(
      List<PathChange> chosen,
      OverlayDiff diff,
      ChangeSelector selector,
      Arguments arguments,
      Console console) {
    List<PathChange> conflicts = chosen.stream().filter(PathChange::conflict).toList();
    if (conflicts.isEmpty()) {
      return Optional.of(chosen);
    }
    Map<FilePath, PathChange> merges = new HashMap<>();
    conflicts.forEach(
        change -> diff.merged(change).ifPresent(merged -> merges.put(change.path(), merged)));
    console.say("the host has changed these too since the run started:");
    list(
        conflicts,
        selector,
        change -> merges.containsKey(change.path()) ? " (can be merged)" : "",
        console);
    boolean merge = arguments.has(MERGE);
    boolean force = arguments.has(FORCE);
    boolean rest = arguments.has(Option.REST);
    if (!merge && !force && !rest && Prompt.isInteractive()) {
      Prompt prompt = new Prompt(console);
      merge = !merges.isEmpty() && prompt.confirm("Merge those that can be merged?");
      rest =
          !(merge && merges.size() == conflicts.size())
              && prompt.confirm("Apply the rest, and keep the conflicts held?");
    }
    List<PathChange> settled = new ArrayList<>();
    for (PathChange change : chosen) {
      PathChange merged = merge ? merges.get(change.path()) : null;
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
      List<PathChange> changes,
      ChangeSelector selector,
      Function<PathChange, String> remark,
      Console console) {
    changes.stream()
        .limit(MAX_SHOWN)
        .forEach(
            change -> console.sayMore("  " + selector.shown(change.path()) + remark.apply(change)));
    if (changes.size() > MAX_SHOWN) {
      console.sayMore("  and " + (changes.size() - MAX_SHOWN) + " more");
    }
  }
}
