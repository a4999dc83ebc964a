package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.os.Diagnostics;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.HeldHome;
import dev.berm.workspace.overlay.LiveLayers;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** All that one run has changed or holds, for showing. It can be read until this is closed. */
public final class RunChanges implements AutoCloseable {
  /**
   * The changes made in place, or one set of held ones.
   *
   * @param opened the held changes, unless a live run is using them
   */
  public record Section(ChangeSet set, boolean isHeld, Optional<ChangeStore> opened) {}

  private final String run;
  private final List<Section> parts = new ArrayList<>();
  private final Deque<Runnable> closers = new ArrayDeque<>();

  private RunChanges(String run) {
    this.run = run;
  }

  public static RunChanges of(HostEnvironment host, Project project, String run) {
    RunChanges changes = held(host, project, run);
    try {
      RunJournal.read(project, run).ifPresent(changes::addMade);
      return changes;
    } catch (RuntimeException e) {
      changes.close();
      throw e;
    }
  }

  /** Only the changes made in place. */
  public static RunChanges made(Project project, String run) {
    RunChanges changes = new RunChanges(run);
    RunJournal.read(project, run).ifPresent(changes::addMade);
    return changes;
  }

  /** Only the held changes. */
  public static RunChanges held(HostEnvironment host, Project project, String run) {
    RunChanges changes = new RunChanges(run);
    try {
      for (String name : ChangeStoreLookup.ofRun(project, run)) {
        changes.addHeld(host, project, name);
      }
      return changes;
    } catch (RuntimeException e) {
      changes.close();
      throw e;
    }
  }

  /**
   * The changes of the latest run that holds some, else of the latest that made any, else of the
   * latest that once held some.
   *
   * @param diagnostics hears of held changes that cannot be read, which are passed over
   */
  public static Optional<RunChanges> latest(
      HostEnvironment host, Project project, Diagnostics diagnostics) {
    List<String> holding =
        ChangeStore.names(project).stream().map(ChangeStoreLookup::runOf).distinct().toList();
    Set<String> unreadable = new HashSet<>();
    for (String run : holding) {
      try {
        RunChanges changes = of(host, project, run);
        if (changes.has(true)) {
          return Optional.of(changes);
        }
        changes.close();
      } catch (BermException e) {
        unreadable.add(run);
        diagnostics.report(String.valueOf(e.getMessage()));
      }
    }
    for (JournalFolder journal : JournalFolder.all(project)) {
      if (!unreadable.contains(journal.run())) {
        RunChanges changes = of(host, project, journal.run());
        if (changes.has(false)) {
          return Optional.of(changes);
        }
        changes.close();
      }
    }
    return holding.stream().findFirst().map(run -> of(host, project, run));
  }

  private void addHeld(HostEnvironment host, Project project, String name) {
    Optional<ChangeStore> free = ChangeStore.openIfFree(project, name);
    if (free.isEmpty() && isUnderLiveLayer(host, project, name)) {
      RunFolder scratch = new RunFolder(project);
      closers.push(scratch::close);
      parts.add(
          new Section(LiveLayers.peek(project, name, scratch.path()), true, Optional.empty()));
      return;
    }
    ChangeStore store = free.orElseGet(() -> ChangeStore.open(project, name));
    closers.push(store::close);
    ChangeSet set = store.compare().changeSet();
    parts.add(
        new Section(
            new ChangeSet(
                set.run(), set.project(), set.changes(), HeldHome.withNote(store, set.notes())),
            true,
            Optional.of(store)));
  }

  /** The write gate locks its store only briefly, but a run under a layer locks it throughout. */
  private static boolean isUnderLiveLayer(HostEnvironment host, Project project, String name) {
    return ChangeStore.needsNormalizing(project, name)
        && RunLog.of(host, ChangeStore.runs(project, name).getLast()).isRunning();
  }

  private void addMade(RunJournal journal) {
    InPlaceChanges made = new InPlaceChanges(journal);
    closers.push(made::close);
    parts.add(new Section(made.changeSet(), false, Optional.empty()));
  }

  private boolean has(boolean held) {
    return parts.stream()
        .anyMatch(part ->
            part.isHeld == held
                && !(part.set.changes().isEmpty() && (held || part.set.notes().isEmpty())));
  }

  public String run() {
    return run;
  }

  /** What is held comes first, since it may need consent. */
  public List<Section> parts() {
    return List.copyOf(parts);
  }

  @Override
  public void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }
}
