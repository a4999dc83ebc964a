package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.Quantity;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.apply.ApplyUndoPlan;
import dev.berm.workspace.apply.UndoPlan;
import dev.berm.workspace.journal.RunLookup;
import dev.berm.workspace.journal.UndoLookup;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.PathChange;
import java.util.List;
import java.util.Optional;

/** {@code berm undo}. */
record UndoCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option TO = Option.valued("--to");
  static final List<Option> OPTIONS = List.of(Option.PROJECT, TO, Option.REST);

  @Override
  public int run() {
    ChangeSelector selector = ChangeSelector.of(host, arguments, console);
    Optional<Integer> step = arguments.value(TO).map(UndoCommand::stepNumber);
    try (UndoPlan undo = open(selector, step)) {
      String what =
          (undo instanceof ApplyUndoPlan ? "the apply of run " : "run ")
              + undo.run()
              + step.filter(number -> number > 0).map(number -> " after step " + number).orElse("");
      List<PathChange> chosen =
          ChangeSelection.withFolders(undo.changes(), selector.select(undo.changes()));
      if (listConflicts(undo, chosen, what, selector)
          && !arguments.has(Option.REST)
          && !(Console.isInteractive() && console.confirm("Undo the rest?"))) {
        console.sayMore("Nothing was changed. Add --rest to undo the rest.");
        return ApplyDialog.CONFLICT;
      }
      int count = undo.carryOut(chosen, console::say).size();
      String redo = count == 0 ? "" : "; to redo it: berm apply " + undo.run();
      console.say("undid " + Quantity.count(count, "change") + " of " + what + redo);
      return 0;
    }
  }

  private static int stepNumber(String text) {
    if (!text.matches("[0-9]{1,9}")) {
      throw new BermException(
          "%s %s: give a step's number from berm diff --steps, or 0 for the run's start"
              .formatted(TO, text));
    }
    return Integer.parseInt(text);
  }

  private static UndoPlan open(ChangeSelector selector, Optional<Integer> step) {
    Project project = selector.project();
    Optional<UndoPlan> undo =
        step.isPresent()
            ? selector
                .run()
                .or(() -> RunLookup.latestWithSteps(project))
                .flatMap(run -> UndoLookup.toStep(project, run, step.get()))
            : UndoLookup.latest(project, selector.run(), selector.paths());
    return undo.orElseThrow(() ->
        new BermException(
            "there is nothing to undo"
                + (selector.paths().isEmpty() ? "" : " at those paths")
                + (step.isPresent() ? ": only changes made in place have steps" : "")
                + "; runs and applies can be undone until they expire, or until berm prune"));
  }

  /** Returns whether there are conflicts. */
  private boolean listConflicts(
      UndoPlan undo, List<PathChange> chosen, String what, ChangeSelector selector) {
    List<PathChange> unsaved =
        chosen.stream().filter(change -> change.conflict() && undo.isUnsaved(change)).toList();
    List<PathChange> changed =
        chosen.stream().filter(change -> change.conflict() && !undo.isUnsaved(change)).toList();
    if (!changed.isEmpty()) {
      console.say("these have changed outside since " + what + ":");
      selector.list(changed, _ -> "", console);
    }
    if (!unsaved.isEmpty()) {
      console.say(
          "the old content of these was not saved, so they cannot go back with the rest of %s:"
              .formatted(what));
      selector.list(unsaved, _ -> "", console);
    }
    return !changed.isEmpty() || !unsaved.isEmpty();
  }
}
