package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** All that one run has changed or holds, for showing. It can be read until this is closed. */
public final class RunChanges implements AutoCloseable {
  /**
   * The changes made in place, or one set of held ones.
   *
   * @param opened the held changes, unless a live run is using them
   */
  public record Section(ChangeSet set, boolean isHeld, Optional<ChangeStore> opened) {}

  private final Project project;
  private final String run;
  private final List<Section> parts = new ArrayList<>();
  private final Deque<Runnable> closers = new ArrayDeque<>();

  private RunChanges(Project project, String run) {
    this.project = project;
    this.run = run;
  }

  public static RunChanges of(HostEnvironment host, Project project, String run) {
    return held(host, project, run).with(RunChanges::addMade);
  }

  /** Only the changes made in place. */
  public static RunChanges made(Project project, String run) {
    return new RunChanges(project, run).with(RunChanges::addMade);
  }

  /** Only the held changes. */
  public static RunChanges held(HostEnvironment host, Project project, String run) {
    return new RunChanges(project, run)
        .with(changes ->
            ChangeStoreLookup.ofRun(project, run).forEach(name -> changes.addHeld(host, name)));
  }

  private RunChanges with(Consumer<RunChanges> addition) {
    try {
      addition.accept(this);
      return this;
    } catch (RuntimeException e) {
      close();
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
    Map<String, BermException> unreadable = new LinkedHashMap<>();
    Optional<RunChanges> found = latestReadable(host, project, holding, unreadable);
    // With nothing else to show, the latest run's failure is the error, and is not also a note.
    BermException failure =
        found.isEmpty() && !holding.isEmpty() ? unreadable.remove(holding.getFirst()) : null;
    unreadable.values().forEach(e -> diagnostics.report(String.valueOf(e.getMessage())));
    if (failure != null) {
      throw failure;
    }
    return found.or(() -> holding.stream().findFirst().map(run -> of(host, project, run)));
  }

  private static Optional<RunChanges> latestReadable(
      HostEnvironment host,
      Project project,
      List<String> holding,
      Map<String, BermException> unreadable) {
    for (String run : holding) {
      try {
        RunChanges changes = of(host, project, run);
        if (changes.has(true)) {
          return Optional.of(changes);
        }
        changes.close();
      } catch (BermException e) {
        unreadable.put(run, e);
      }
    }
    for (JournalFolder journal : JournalFolder.all(project)) {
      if (!unreadable.containsKey(journal.run())) {
        RunChanges changes = of(host, project, journal.run());
        if (changes.has(false)) {
          return Optional.of(changes);
        }
        changes.close();
      }
    }
    return Optional.empty();
  }

  private void addHeld(HostEnvironment host, String name) {
    Optional<ChangeStore> free = ChangeStore.openIfFree(project, name);
    if (free.isEmpty() && isUnderLiveLayer(host, name)) {
      parts.add(new Section(LiveLayers.peek(project, name, newScratch()), true, Optional.empty()));
      return;
    }
    ChangeStore store = free.orElseGet(() -> ChangeStore.open(project, name));
    closers.push(store::close);
    ChangeSet set = store.compare().changeSet();
    List<String> notes = new ArrayList<>(set.notes());
    HeldHome.note(store).ifPresent(notes::add);
    ChangeSet noted = new ChangeSet(set.run(), set.project(), set.changes(), notes);
    parts.add(new Section(noted, true, Optional.of(store)));
  }

  /** The write gate locks its store only briefly, but a run under a layer locks it throughout. */
  private boolean isUnderLiveLayer(HostEnvironment host, String name) {
    return ChangeStore.needsNormalizing(project, name)
        && RunLog.of(host, ChangeStore.runs(project, name).getLast()).isRunning();
  }

  private void addMade() {
    RunJournal.read(project, run)
        .map(journal -> new InPlaceChanges(journal, newScratch()).compareAll())
        .ifPresent(set -> parts.add(new Section(set, false, Optional.empty())));
  }

  private FilePath newScratch() {
    RunFolder scratch = new RunFolder(project);
    closers.push(scratch::close);
    return scratch.path();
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
