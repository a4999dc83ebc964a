package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.Held;
import dev.berm.changes.History;
import dev.berm.changes.Selection;
import dev.berm.changes.Undoing;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.text.Quantity;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** {@code berm undo}. */
final class UndoCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.REST);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    HeldChoice choice = HeldChoice.of(host, arguments);
    Project project = choice.project();
    NavigableMap<String, String> heldByApply = new TreeMap<>();
    for (String name : choice.named().map(List::of).orElseGet(() -> Held.names(project))) {
      History.of(project, name).forEach(apply -> heldByApply.put(apply, name));
    }
    for (Map.Entry<String, String> apply : heldByApply.descendingMap().entrySet()) {
      try (Held held = Held.open(project, apply.getValue())) {
        Undoing undoing = new Undoing(held, apply.getKey());
        if (choice.paths().isEmpty()
            || !Selection.beneath(undoing.changes(), choice.paths()).isEmpty()) {
          return undo(undoing, held, choice, arguments.has(Arguments.REST), console);
        }
      }
    }
    throw new BermException(
        "there is nothing to undo"
            + (choice.paths().isEmpty() ? "" : " at those paths")
            + "; only an apply can be undone, until berm prune");
  }

  private static int undo(
      Undoing undoing, Held held, HeldChoice choice, boolean rest, Console console) {
    List<Change> all = undoing.changes();
    List<Change> chosen = Selection.withFolders(all, choice.among(all));
    List<Change> conflicts = chosen.stream().filter(Change::conflict).toList();
    if (!conflicts.isEmpty()) {
      console.say("the host has changed these since the apply:");
      ApplyCommand.list(conflicts, choice, _ -> "", console);
      if (!rest && !(Prompt.personIsThere() && new Prompt(console).confirm("Undo the rest?"))) {
        console.sayMore("Nothing was changed. Add --rest to undo the rest.");
        return ApplyCommand.CONFLICT;
      }
    }
    chosen = Selection.whole(all, chosen.stream().filter(change -> !change.conflict()).toList());
    undoing.undo(chosen, console::say);
    console.say("undid " + Quantity.count(chosen.size(), "change") + " of run " + held.name());
    return 0;
  }
}
