package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.HeldNames;
import dev.berm.changes.SeenChanges;
import dev.berm.changes.Selection;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.journal.RunChanges;
import dev.berm.journal.Undo;
import dev.berm.patch.Page;
import dev.berm.patch.Report;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;

/** {@code berm diff}. */
final class DiffCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(
        Arguments.PROJECT, Arguments.STAT, Arguments.STEPS, Arguments.ALL, Arguments.JSON);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    HeldChoice choice = HeldChoice.of(host, arguments);
    if (arguments.has(Arguments.STEPS)) {
      StepList.print(choice, arguments, console);
      return 0;
    }
    Project project = choice.project();
    String run;
    boolean made;
    try (RunChanges changes =
        choice
            .run()
            .map(named -> RunChanges.of(host, project, named))
            .or(() -> RunChanges.latest(host, project, console::say))
            .orElseThrow(() ->
                new BermException(
                    "no run has changed anything in this project, or its record has gone; see: berm runs"))) {
      run = changes.run();
      made =
          changes.parts().stream()
              .anyMatch(part -> !part.isHeld() && !part.set().changes().isEmpty());
      print(host, changes, choice, arguments, console);
    }
    if (choice.named().isEmpty()) {
      Undo.otherThan(project, run, made)
          .ifPresent(other ->
              console.say(
                  "berm undo would take back another run, " + other + "; see: berm diff " + other));
    }
    return 0;
  }

  private static void print(
      Host host, RunChanges changes, HeldChoice choice, Arguments arguments, Console console) {
    boolean stat = arguments.has(Arguments.STAT);
    boolean json = arguments.has(Arguments.JSON);
    List<Change> chosen =
        choice.among(
            changes.parts().stream().flatMap(part -> part.set().changes().stream()).toList());
    List<Report> reports = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    for (RunChanges.Part part : changes.parts()) {
      ChangeSet all = part.set();
      List<Change> shown =
          choice.paths().isEmpty()
              ? all.changes()
              : Selection.beneath(all.changes(), choice.paths());
      part.opened()
          .map(SeenChanges::new)
          .ifPresent(seen -> {
            if (stat || json) {
              seen.list(shown);
            } else {
              seen.show(shown);
            }
          });
      if (json || !shown.isEmpty()) {
        ChangeSet set =
            new ChangeSet(HeldNames.runOf(all.run()), all.project(), shown, all.notes());
        reports.add(
            new Report(
                host,
                set,
                arguments.has(Arguments.ALL) ? List.of(FilePath.ROOT) : choice.paths(),
                part.isHeld()));
      } else {
        notes.addAll(all.notes());
      }
    }
    if (json) {
      console.printJson(Report.json(reports, stat));
    } else if (chosen.isEmpty()) {
      boolean held = changes.parts().stream().anyMatch(RunChanges.Part::isHeld);
      console.say(
          "run " + changes.run() + (held ? " has no changes held" : " has no changes to show"));
    } else {
      ChangeSet whole = new ChangeSet(changes.run(), choice.project().root(), chosen, List.of());
      try (Page page = Page.paged(host, whole, console::say)) {
        for (Report report : reports) {
          if (stat) {
            report.printStat(page);
          } else {
            report.print(page);
          }
        }
      }
    }
    notes.forEach(console::say);
  }
}
