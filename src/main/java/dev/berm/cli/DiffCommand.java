package dev.berm.cli;

import dev.berm.changes.ChangeSet;
import dev.berm.host.Host;
import dev.berm.patch.Page;
import dev.berm.patch.Report;
import java.util.List;

/** {@code berm diff}. */
final class DiffCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.STAT, Arguments.ALL, Arguments.JSON);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    ChangeSet changes = HeldChoice.read(host, arguments, console);
    Report report =
        arguments.has(Arguments.ALL)
            ? Report.ofAll(host, changes)
            : new Report(host, changes, HeldChoice.of(host, arguments).paths());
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
    return 0;
  }
}
