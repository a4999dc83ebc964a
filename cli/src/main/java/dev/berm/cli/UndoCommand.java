package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.Selection;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.journal.RunNames;
import dev.berm.journal.Undo;
import dev.berm.text.Quantity;
import java.util.List;
import java.util.Optional;

/** {@code berm undo}. */
final class UndoCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.TO, Arguments.REST);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    HeldChoice choice = HeldChoice.of(host, arguments);
    Optional<Integer> step = arguments.value(Arguments.TO).map(UndoCommand::stepNumber);
    try (Undo undo = open(choice, step)) {
      String what =
          (undo.isOfApply() ? "the apply of run " : "run ")
              + undo.run()
              + step.filter(number -> number > 0).map(number -> " after step " + number).orElse("");
      List<Change> chosen = Selection.withFolders(undo.changes(), choice.among(undo.changes()));
      if (listConflicts(undo, chosen, what, choice, console)
          && !arguments.has(Arguments.REST)
          && !(Prompt.personIsThere() && new Prompt(console).confirm("Undo the rest?"))) {
        console.sayMore("Nothing was changed. Add --rest to undo the rest.");
        return ApplyCommand.CONFLICT;
      }
      int count = undo.carryOut(chosen, console::say).size();
      console.say(
          "undid "
              + Quantity.count(count, "change")
              + " of "
              + what
              + (count == 0 ? "" : "; to have that again: berm apply " + undo.run()));
      return 0;
    }
  }

  private static int stepNumber(String text) {
    if (!text.matches("[0-9]{1,9}")) {
      throw new BermException(
          Arguments.TO
              + " "
              + text
              + ": give a step's number from berm diff --steps, or 0 for the run's start");
    }
    return Integer.parseInt(text);
  }

  private static Undo open(HeldChoice choice, Optional<Integer> step) {
    Project project = choice.project();
    Optional<Undo> undo =
        step.isPresent()
            ? choice
                .run()
                .or(() -> RunNames.latestWithSteps(project))
                .flatMap(run -> Undo.toStep(project, run, step.get()))
            : Undo.latest(project, choice.run(), choice.paths());
    return undo.orElseThrow(() ->
        new BermException(
            "there is nothing to undo"
                + (choice.paths().isEmpty() ? "" : " at those paths")
                + (step.isPresent() ? ": only changes made in place have steps" : "")
                + "; runs and applies can be undone until they expire, or until berm prune"));
  }

  /** Returns whether there are any. */
  private static boolean listConflicts(
      Undo undo, List<Change> chosen, String what, HeldChoice choice, Console console) {
    List<Change> unsaved =
        chosen.stream().filter(change -> change.conflict() && undo.isUnsaved(change)).toList();
    List<Change> changed =
        chosen.stream().filter(change -> change.conflict() && !undo.isUnsaved(change)).toList();
    if (!changed.isEmpty()) {
      console.say("the host has changed these since " + what + ":");
      ApplyCommand.list(changed, choice, _ -> "", console);
    }
    if (!unsaved.isEmpty()) {
      console.say(
          "the old content of these was not saved, so they cannot go back with the rest of "
              + what
              + ":");
      ApplyCommand.list(unsaved, choice, _ -> "", console);
    }
    return !changed.isEmpty() || !unsaved.isEmpty();
  }
}
