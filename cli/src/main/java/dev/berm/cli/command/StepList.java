package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.git.format.Commit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefUpdate;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunJournal;
import dev.berm.workspace.journal.RunLookup;
import dev.berm.workspace.journal.RunStep;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A run's steps, as {@code berm diff --steps} and {@code berm log} show them. */
final class StepList {
  private static final int MAX_FILES = 20;
  private static final int MAX_BRIEF_FILES = 3;
  private static final int MAX_BRIEF_COMMAND = 100;

  private StepList() {}

  /** The journal of the named run, or else of the latest with steps, as for undo --to. */
  private static RunJournal journal(ChangeSelector selector) {
    Project project = selector.project();
    Optional<String> run = selector.run();
    return run.or(() -> RunLookup.latestWithSteps(project))
        .flatMap(name -> RunJournal.read(project, name))
        .orElseThrow(() ->
            new BermException(
                run.map(name -> "run " + name + " has no steps")
                        .orElse("no run in this project has steps")
                    + ", which only changes made in place have; see: berm diff"));
  }

  static void print(ChangeSelector selector, Arguments arguments, Console console) {
    RunJournal journal = journal(selector);
    List<RunStep> steps = new ArrayList<>();
    for (RunStep step : journal.steps()) {
      RunStep narrowed = selector.paths().isEmpty() ? step : step.beneath(selector.paths());
      if (selector.paths().isEmpty() || !narrowed.files().isEmpty()) {
        steps.add(narrowed);
      }
    }
    FilePath root = selector.project().root();
    if (arguments.has(Option.JSON)) {
      List<?> items = steps.stream().map(step -> step.json(root)).toList();
      console.printJson(
          Json.object("version", 1, "run", journal.run(), "project", root, "steps", items));
      return;
    }
    console.print("Steps of run " + journal.run());
    int most = arguments.has(Option.ALL) ? Integer.MAX_VALUE : MAX_FILES;
    for (RunStep step : steps) {
      console.print(heading(step, step.title()));
      step.files().stream()
          .limit(most)
          .forEach(file -> console.print(row(file.action().word(), file.path().shownFrom(root))));
      if (step.files().size() > most) {
        String more =
            "and %s more (%s in all); --all lists them"
                .formatted(step.files().size() - most, RunStep.tally(step.files()));
        console.print(row("", more));
      }
      printGit(step, console);
    }
    console.print("To go back to the end of step N: berm undo --to N " + journal.run());
  }

  static void printBriefly(List<RunStep> steps, FilePath root, Console console) {
    for (RunStep step : steps) {
      String title = step.title().strip().replaceAll("\\s*\n\\s*", " ");
      if (title.length() > MAX_BRIEF_COMMAND) {
        title = title.substring(0, MAX_BRIEF_COMMAND - 3) + "...";
      }
      console.print(heading(step, title));
      List<RunStep.ChangedFile> files = step.files();
      if (files.size() > MAX_BRIEF_FILES) {
        console.print(row("files", RunStep.tally(files)));
      } else {
        files.forEach(
            file -> console.print(row(file.action().word(), file.path().shownFrom(root))));
      }
      printGit(step, console);
    }
  }

  /** Prints the commits, and the refs that moved to anything but one of those commits. */
  private static void printGit(RunStep step, Console console) {
    Set<String> listed = new HashSet<>();
    for (Commit commit : step.commits()) {
      listed.add(commit.id());
      console.print(row("commit", brief(commit.id()) + " " + commit.subject()));
    }
    List<RefUpdate> others =
        step.refs().stream().filter(ref -> ref.after().filter(listed::contains).isEmpty()).toList();
    for (RefUpdate ref : others.subList(0, Math.min(others.size(), MAX_FILES))) {
      String change = ref.after().map(value -> " is now " + brief(value)).orElse(" is deleted");
      console.print(row("ref", ref.name() + change));
    }
    if (others.size() > MAX_FILES) {
      console.print(row("", "and " + (others.size() - MAX_FILES) + " more refs"));
    }
    if (step.files().isEmpty() && step.refs().isEmpty() && listed.isEmpty()) {
      console.print(row("edited", "git's own files"));
    }
  }

  private static String brief(String value) {
    return RefFiles.target(value).orElseGet(() -> value.substring(0, 8));
  }

  private static String heading(RunStep step, String title) {
    return "%3d  %s".formatted(step.number(), title);
  }

  private static String row(String label, String text) {
    return "       %-8s %s".formatted(label, text);
  }
}
