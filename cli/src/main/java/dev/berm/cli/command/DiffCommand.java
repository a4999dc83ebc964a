package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.diff.DiffOutput;
import dev.berm.workspace.diff.DiffReport;
import dev.berm.workspace.journal.RunChanges;
import dev.berm.workspace.journal.UndoLookup;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.SeenChanges;
import java.util.ArrayList;
import java.util.List;

/** {@code berm diff}. */
record DiffCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option STAT = Option.toggle("--stat");
  private static final Option STEPS = Option.toggle("--steps");
  static final List<Option> OPTIONS = List.of(Option.PROJECT, STAT, STEPS, Option.ALL, Option.JSON);

  @Override
  public int run() {
    ChangeSelector selector = ChangeSelector.of(host, arguments, console);
    if (arguments.has(STEPS)) {
      StepList.print(selector, arguments, console);
      return 0;
    }
    Project project = selector.project();
    String run;
    boolean made;
    try (RunChanges changes =
        selector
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
      print(changes, selector);
    }
    if (selector.named().isEmpty()) {
      UndoLookup.otherThan(project, run, made)
          .ifPresent(other ->
              console.say(
                  "berm undo would take back another run, " + other + "; see: berm diff " + other));
    }
    return 0;
  }

  private void print(RunChanges changes, ChangeSelector selector) {
    boolean stat = arguments.has(STAT);
    boolean json = arguments.has(Option.JSON);
    List<PathChange> chosen =
        selector.select(
            changes.parts().stream().flatMap(part -> part.set().changes().stream()).toList());
    List<DiffReport> reports = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    for (RunChanges.Section part : changes.parts()) {
      ChangeSet all = part.set();
      List<PathChange> shown =
          selector.paths().isEmpty()
              ? all.changes()
              : ChangeSelection.beneath(all.changes(), selector.paths());
      part.opened()
          .map(SeenChanges::new)
          .ifPresent(stat || json ? seen -> seen.list(shown) : seen -> seen.show(shown));
      if (json || !shown.isEmpty()) {
        ChangeSet set =
            new ChangeSet(ChangeStoreLookup.runOf(all.run()), all.project(), shown, all.notes());
        List<FilePath> paths =
            arguments.has(Option.ALL) ? List.of(FilePath.ROOT) : selector.paths();
        reports.add(new DiffReport(host, set, paths, part.isHeld()));
      } else {
        notes.addAll(all.notes());
      }
    }
    if (json) {
      console.printJson(DiffReport.json(reports, stat));
    } else if (chosen.isEmpty()) {
      boolean held = changes.parts().stream().anyMatch(RunChanges.Section::isHeld);
      console.say(
          "run " + changes.run() + (held ? " has no changes held" : " has no changes to show"));
    } else {
      ChangeSet whole = new ChangeSet(changes.run(), selector.project().root(), chosen, List.of());
      try (DiffOutput output = DiffOutput.paged(host, whole, console::say)) {
        reports.forEach(stat ? report -> report.printStat(output) : report -> report.print(output));
      }
    }
    notes.forEach(console::say);
  }
}
