package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.apply.ApplyRecovery;
import dev.berm.workspace.journal.JournalFolder;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.HeldHome;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;

/** {@code berm prune}. */
record PruneCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option OLDER_THAN = Option.valued("--older-than");
  private static final Option UNAPPLIED = Option.toggle("--unapplied");
  private static final Option WORK_TREES = Option.toggle("--worktrees");
  private static final Option CONTAINERS = Option.toggle("--containers");
  private static final Duration LOGS_LAST = Duration.ofDays(30);
  static final List<Option> OPTIONS =
      List.of(
          Option.PROJECT, Option.ALL, OLDER_THAN, UNAPPLIED, WORK_TREES, CONTAINERS, Option.YES);

  @Override
  public int run() {
    arguments.words(
        0,
        0,
        "prune [--all] [--older-than DURATION] [--unapplied] [--worktrees [--yes]] [--containers]");
    if (arguments.has(CONTAINERS) && (arguments.has(WORK_TREES) || arguments.has(UNAPPLIED))) {
      throw new BermException(
          "--containers goes with neither --worktrees nor --unapplied; prune twice");
    }
    if (arguments.has(WORK_TREES)) {
      if (arguments.has(OLDER_THAN) || arguments.has(UNAPPLIED)) {
        throw new BermException(
            "--worktrees goes with neither --older-than nor --unapplied; prune twice");
      }
      new WorkTreePruner(host, arguments, console).run();
      return 0;
    }
    Optional<Long> age =
        arguments.value(OLDER_THAN, text -> text.equals("0") ? 0 : Quantity.millis(text));
    Instant logsBefore = Instant.now().minusMillis(age.orElse(LOGS_LAST.toMillis()));
    Instant heldBefore = age.isPresent() ? logsBefore : Instant.MAX;
    if (arguments.has(CONTAINERS)) {
      return new EngineStorePruner(host, arguments, console).run(heldBefore);
    }
    boolean all = arguments.has(Option.ALL);
    Set<String> kept = new HashSet<>();
    long freed = 0;
    try {
      freed += ChangeStore.removeUnrecorded(host);
      List<RunLog> logs =
          all ? RunLog.begun(host) : new RunSelector(host, arguments).ofProject().toList();
      List<Project> projects = all ? ChangeStore.projects(host) : workTreesOf(logs);
      for (Project project : projects) {
        ApplyRecovery.run(project, console::say);
        for (String name : ChangeStore.names(project)) {
          List<String> runs = ChangeStore.runs(project, name);
          OptionalLong bytes =
              RunLog.started(runs.getLast()).isBefore(heldBefore)
                  ? prune(project, name, arguments.has(UNAPPLIED))
                  : OptionalLong.empty();
          freed += bytes.orElse(0);
          kept.addAll(bytes.isEmpty() ? runs : List.of());
        }
      }
      for (JournalFolder journal :
          all
              ? JournalFolder.all(host)
              : projects.stream()
                  .flatMap(project -> JournalFolder.all(project).stream())
                  .toList()) {
        if (Instant.EPOCH.plusNanos(journal.lastChange()).isBefore(heldBefore)
            && !journal.isInUse()) {
          freed += journal.delete();
        }
      }
      for (RunLog run : logs) {
        if (RunLog.started(run.id()).isBefore(logsBefore)
            && !kept.contains(run.id())
            && !run.isRunning()) {
          freed += NoFollowDirs.removeTree(run.file().parent());
        }
      }
    } catch (IOException e) {
      throw new BermException("prune", e, "check the permissions in " + host.stateFolder());
    }
    console.say("freed " + Quantity.roughSize(freed));
    return 0;
  }

  /** The project, and the other work trees in which some of its runs were. */
  private List<Project> workTreesOf(List<RunLog> runs) {
    Set<FilePath> roots = new TreeSet<>(List.of(Project.find(host, arguments.project()).root()));
    for (RunLog run : runs) {
      if (run.start().get("project") instanceof String root) {
        roots.add(FilePath.of(root));
      }
    }
    return roots.stream().map(root -> Project.at(host, root)).toList();
  }

  /** The bytes freed, or nothing if the changes stay. */
  private OptionalLong prune(Project project, String name, boolean unapplied) throws IOException {
    try (ChangeStore store = ChangeStore.openIfFree(project, name).orElse(null)) {
      if (store == null) {
        return OptionalLong.empty();
      }
      if (store.isDamaged() && !unapplied) {
        console.say("kept the damaged changes of run " + name + "; --unapplied drops those too");
        return OptionalLong.empty();
      }
      if (store.isUnfetched() && !unapplied) {
        console.say(
            "kept run " + name + ", whose work is on another machine; see: berm fetch " + name);
        return OptionalLong.empty();
      }
      int waiting = unapplied ? 0 : store.compare().changeSet().changes().size();
      if (waiting > 0 || (!unapplied && HeldHome.isWaiting(project, name))) {
        String what =
            waiting > 0 ? Quantity.count(waiting, "unapplied change") : "the private home";
        console.say(
            "kept %s of run %s in %s; --unapplied drops those too"
                .formatted(what, name, project.root()));
        return OptionalLong.empty();
      }
      return OptionalLong.of(store.delete());
    }
  }
}
