package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.changes.Held;
import dev.berm.changes.HeldHome;
import dev.berm.changes.Recovery;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.journal.JournalFolder;
import dev.berm.sys.Entries;
import dev.berm.text.Quantity;
import java.io.IOException;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/** {@code berm prune}. */
final class PruneCommand implements Command {
  private static final String LOGS_LAST = "30d";

  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.ALL, Arguments.OLDER_THAN, Arguments.UNAPPLIED);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "prune [--all] [--older-than DURATION] [--unapplied]");
    Optional<String> age = arguments.value(Arguments.OLDER_THAN);
    Instant logsBefore = ago(age.orElse(LOGS_LAST));
    Instant heldBefore = age.isPresent() ? logsBefore : Instant.MAX;
    boolean all = arguments.has(Arguments.ALL);
    Set<String> kept = new HashSet<>();
    long freed = 0;
    try {
      freed += Held.removeUnrecorded(host);
      for (Project project :
          all ? Held.projects(host) : List.of(Project.find(host, arguments.project()))) {
        Recovery.run(project, console::say);
        for (String name : Held.names(project)) {
          List<String> runs = Held.runs(project, name);
          OptionalLong bytes =
              PastRun.started(runs.getLast()).isBefore(heldBefore)
                  ? prune(project, name, arguments.has(Arguments.UNAPPLIED), console)
                  : OptionalLong.empty();
          freed += bytes.orElse(0);
          kept.addAll(bytes.isEmpty() ? runs : List.of());
        }
      }
      for (JournalFolder journal :
          all
              ? JournalFolder.all(host)
              : JournalFolder.all(Project.find(host, arguments.project()))) {
        if (Instant.EPOCH.plusNanos(journal.lastChange()).isBefore(heldBefore)
            && !journal.isInUse()) {
          freed += journal.delete();
        }
      }
      for (PastRun run : all ? PastRun.begun(host) : PastRuns.ofProject(host, arguments).toList()) {
        if (PastRun.started(run.id()).isBefore(logsBefore)
            && !kept.contains(run.id())
            && !run.isRunning()) {
          freed += Entries.removeTree(run.file().parent());
        }
      }
    } catch (IOException e) {
      throw new BermException("prune", e, "check the permissions in " + host.stateFolder());
    }
    console.say("freed " + Quantity.roughSize(freed));
    return 0;
  }

  private static Instant ago(String duration) {
    try {
      return Instant.now().minusMillis(duration.equals("0") ? 0 : Quantity.millis(duration));
    } catch (IllegalArgumentException e) {
      throw new BermException(Arguments.OLDER_THAN + ": " + e.getMessage());
    }
  }

  /** The bytes freed, or nothing if the changes stay. */
  private static OptionalLong prune(
      Project project, String name, boolean unapplied, Console console) throws IOException {
    try (Held held = Held.openIfFree(project, name).orElse(null)) {
      if (held == null) {
        return OptionalLong.empty();
      }
      if (held.isDamaged() && !unapplied) {
        console.say("kept the damaged changes of run " + name + "; --unapplied drops those too");
        return OptionalLong.empty();
      }
      int waiting = unapplied ? 0 : held.compare().changeSet().changes().size();
      if (waiting > 0 || (!unapplied && HeldHome.isWaiting(project, name))) {
        console.say(
            "kept "
                + (waiting > 0 ? Quantity.count(waiting, "unapplied change") : "the private home")
                + " of run "
                + name
                + " in "
                + project.root()
                + "; --unapplied drops those too");
        return OptionalLong.empty();
      }
      return OptionalLong.of(held.delete());
    }
  }
}
