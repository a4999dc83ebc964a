package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.os.Ellipsis;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.apply.HeldApply;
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
import java.util.function.Predicate;

/** Applies held changes. It asks about protected files and conflicts, unless a flag decides. */
record ApplyDialog(
    HostEnvironment host,
    ChangeStore store,
    ChangeSelector selector,
    Predicate<Option> given,
    Console console) {
  static final Option PROTECTED = Option.toggle("--protected");
  static final Option MERGE = Option.toggle("--merge");
  static final Option FORCE = Option.toggle("--force");

  /** The exit status if a conflict stopped the work. */
  static final int CONFLICT = 1;

  /** Returns the exit status. */
  int run() {
    OverlayDiff diff = store.compare();
    ChangeSet set = diff.changeSet();
    List<PathChange> all = set.changes();
    List<PathChange> chosen = selector.select(all);
    if (given.test(Option.CHOOSE)) {
      chosen = InteractiveSelection.choose("Apply", set, chosen, selector, host, console);
    }
    chosen = ChangeSelection.withFolders(all, chosen);
    if (given.test(PROTECTED)) {
      requireUnchanged(new SeenChanges(store).changedSince(chosen));
    } else {
      chosen = consented(chosen, set);
    }
    Optional<List<PathChange>> settled =
        resolveConflicts(ChangeSelection.consistent(all, chosen), diff);
    if (settled.isEmpty()) {
      return CONFLICT;
    }
    chosen = ChangeSelection.consistent(all, settled.get());
    if (!chosen.isEmpty()) {
      HeldApply.run(diff, chosen, console::say);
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

  private void requireUnchanged(List<PathChange> changed) {
    if (!changed.isEmpty()) {
      List<String> paths = changed.stream().map(change -> selector.shown(change.path())).toList();
      throw new BermException(
          "applied nothing: the sandbox has changed %s since you last looked; read it again with: berm diff %s"
              .formatted(Ellipsis.join(paths, 1), store.name()));
    }
  }

  /** Leaves out the protected files, unless the user agrees to them. */
  private List<PathChange> consented(List<PathChange> chosen, ChangeSet set) {
    List<PathChange> needConsent = chosen.stream().filter(PathChange::needsConsent).toList();
    if (needConsent.isEmpty()) {
      return chosen;
    }
    console.say("your machine may run what these say, so they need your consent:");
    SeenChanges seen = new SeenChanges(store);
    List<PathChange> changed = seen.changedSince(needConsent);
    selector.list(
        needConsent,
        change -> changed.contains(change) ? " (changed since you last looked)" : "",
        console);
    seen.list(needConsent);
    char answer = 'n';
    while (Console.isInteractive()
        && (answer = console.choose("Apply them too? [y]es, [d]iff, [n]o", "ydn")) == 'd') {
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
  private Optional<List<PathChange>> resolveConflicts(List<PathChange> chosen, OverlayDiff diff) {
    List<PathChange> conflicts = chosen.stream().filter(PathChange::conflict).toList();
    if (conflicts.isEmpty()) {
      return Optional.of(chosen);
    }
    Map<FilePath, PathChange> merges = new HashMap<>();
    conflicts.forEach(
        change -> diff.merged(change).ifPresent(merged -> merges.put(change.path(), merged)));
    console.say("these have changed outside too since the run started:");
    selector.list(
        conflicts, change -> merges.containsKey(change.path()) ? " (can be merged)" : "", console);
    boolean merge = given.test(MERGE);
    boolean force = given.test(FORCE);
    boolean rest = given.test(Option.REST);
    if (!merge && !force && !rest && Console.isInteractive()) {
      merge = !merges.isEmpty() && console.confirm("Merge those that can be merged?");
      rest =
          !(merge && merges.size() == conflicts.size())
              && console.confirm("Apply the rest, and keep the conflicts held?");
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
                + "--rest to apply the rest, or --force to replace your versions.");
        return Optional.empty();
      }
    }
    return Optional.of(settled);
  }
}
