package dev.berm.cli;

import dev.berm.changes.ChangeSet;
import dev.berm.changes.Held;
import dev.berm.changes.SeenChanges;
import dev.berm.host.Host;
import dev.berm.patch.Page;
import dev.berm.patch.Report;
import dev.berm.text.FilePath;
import java.util.List;

/** {@code berm diff}. */
final class DiffCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.STAT, Arguments.ALL, Arguments.JSON);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    HeldChoice choice = HeldChoice.of(host, arguments);
    try (Held held = choice.open()) {
      ChangeSet changes = choice.read(held, console);
      if (arguments.has(Arguments.STAT) || arguments.has(Arguments.JSON)) {
        new SeenChanges(held).list(changes.changes());
      } else {
        new SeenChanges(held).show(changes.changes());
      }
      print(host, changes, choice.paths(), arguments, console);
    }
    return 0;
  }

  private static void print(
      Host host, ChangeSet changes, List<FilePath> paths, Arguments arguments, Console console) {
    Report report =
        arguments.has(Arguments.ALL)
            ? Report.ofAll(host, changes)
            : new Report(host, changes, paths);
    if (arguments.has(Arguments.JSON)) {
      console.printJson(report.json(arguments.has(Arguments.STAT)));
    } else if (changes.changes().isEmpty()) {
      console.say("run " + changes.run() + " has no changes held");
      changes.notes().forEach(console::say);
    } else {
      try (Page page = Page.paged(host, changes, console::say)) {
        if (arguments.has(Arguments.STAT)) {
          report.printStat(page);
        } else {
          report.print(page);
        }
      }
    }
  }
}
