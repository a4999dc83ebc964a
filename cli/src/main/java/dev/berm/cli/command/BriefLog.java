package dev.berm.cli.command;

import dev.berm.audit.EventText;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunJournal;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What a run did, in a few lines: its steps, commits and pushes, and what it was refused. */
final class BriefLog {
  private static final int MAX_SHOWN = 8;

  /** The kinds of event that are worth a line even when nothing was denied. */
  private static final Set<String> NOTABLE = Set.of("held", "request", "unsaved");

  private final Set<String> hosts = new LinkedHashSet<>();
  private final Set<String> notable = new LinkedHashSet<>();
  private Map<String, Object> start = Map.of();
  private Map<String, Object> exit = Map.of();
  private long events;
  private long unshown;

  void take(Map<String, Object> event) {
    String kind = String.valueOf(event.get("kind"));
    events++;
    start = kind.equals("start") ? event : start;
    exit = kind.equals("exit") ? event : exit;
    boolean changesGrant = kind.equals("change") && event.containsKey("grant");
    boolean pushes = kind.equals("network") && event.containsKey("ref");
    if (NOTABLE.contains(kind)
        || changesGrant
        || pushes
        || Objects.equals(event.get("verdict"), "denied")) {
      String line = EventText.of(event);
      if (notable.size() < MAX_SHOWN) {
        notable.add(line);
      } else if (!notable.contains(line)) {
        unshown++;
      }
    } else if (kind.equals("traffic") && hosts.size() <= MAX_SHOWN) {
      hosts.add(String.valueOf(event.get("host")));
    }
  }

  void print(HostEnvironment host, RunLog run, Console console) {
    if (!start.isEmpty()) {
      console.print(start.get("time") + "  " + EventText.of(start));
    }
    if (start.get("project") instanceof String root && root.startsWith("/")) {
      Project project = Project.at(host, FilePath.of(root));
      Optional<RunJournal> journal = RunJournal.read(project, run.id());
      journal.ifPresent(found -> StepList.printBriefly(found.steps(), project.root(), console));
      if (journal.isEmpty() && exit.containsKey("changed")) {
        console.print("Its steps have expired or were pruned.");
      }
    }
    if (!hosts.isEmpty()) {
      console.print(
          "reached  "
              + hosts.stream().limit(MAX_SHOWN).collect(Collectors.joining(", "))
              + (hosts.size() > MAX_SHOWN ? " and more" : ""));
    }
    notable.forEach(console::print);
    if (unshown > 0) {
      console.print("and " + unshown + " more; see: berm log --verdict denied " + run.id());
    }
    console.print(
        !exit.isEmpty()
            ? exit.get("time") + "  " + EventText.of(exit)
            : run.isRunning() ? "It is still running." : "It was killed.");
    console.print("For its " + Quantity.count(events, "event") + ": berm log --all " + run.id());
  }
}
