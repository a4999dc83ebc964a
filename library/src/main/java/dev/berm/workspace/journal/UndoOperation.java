package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.os.Diagnostics;
import dev.berm.state.Project;
import dev.berm.workspace.apply.ApplyHistory;
import dev.berm.workspace.apply.ApplyUndoPlan;
import dev.berm.workspace.apply.UndoPlan;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * The undo of one apply, or of what a run did in place. Nothing else can undo or apply that run's
 * changes until this is closed.
 */
public final class UndoOperation implements AutoCloseable {
  private final ChangeStore store;
  private final String run;
  private final UndoPlan plan;

  /** Takes over the store, and closes it if planning fails. */
  private UndoOperation(ChangeStore store, String run, Supplier<UndoPlan> planner) {
    this.store = store;
    this.run = run;
    try {
      this.plan = planner.get();
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
  }

  /**
   * The latest change that is not undone yet.
   *
   * @param run limits the choice to this run and the applies of its held changes
   * @param paths limits it to a change at or beneath these, unless there are none
   */
  public static Optional<UndoOperation> latest(
      Project project, Optional<String> run, List<FilePath> paths) {
    for (Candidate candidate : candidates(project, run)) {
      Optional<UndoOperation> undo = candidate.open().get();
      if (undo.isPresent()) {
        List<PathChange> changes = undo.get().changes();
        if (!(paths.isEmpty() ? changes : ChangeSelection.beneath(changes, paths)).isEmpty()) {
          return undo;
        }
        undo.get().close();
      }
    }
    return Optional.empty();
  }

  /** The run whose change {@link #latest} would take back, if that is not the given one. */
  public static Optional<String> otherThan(Project project, String run, boolean hasMadeChanges) {
    try {
      for (Candidate candidate : candidates(project, Optional.empty())) {
        if (hasMadeChanges && candidate.run.equals(run)) {
          break; // which spares working out a large undo
        }
        try (UndoOperation undo = candidate.open.get().orElse(null)) {
          if (undo != null && !undo.changes().isEmpty()) {
            return Optional.of(undo.run).filter(other -> !other.equals(run));
          }
        }
      }
    } catch (BermException _) {
      // The changes are in use or damaged, which an undo itself would say.
    }
    return Optional.empty();
  }

  /** Undoes the steps after one, or all of them with zero. Empty if the run has no journal. */
  public static Optional<UndoOperation> toStep(Project project, String run, int step) {
    if (!JournalFolder.of(project, run).exists()) {
      return Optional.empty();
    }
    ChangeStore store = ChangeStore.forUndone(project, run);
    Supplier<UndoPlan> planner =
        () -> new RunUndoPlan(RunJournal.read(project, run).orElseThrow(), step, store);
    return Optional.of(new UndoOperation(store, run, planner));
  }

  private record Candidate(String run, long millis, Supplier<Optional<UndoOperation>> open) {}

  private static List<Candidate> candidates(Project project, Optional<String> run) {
    List<Candidate> all = new ArrayList<>();
    for (JournalFolder folder : JournalFolder.all(project)) {
      if (run.isEmpty() || run.get().equals(folder.run())) {
        long millis = folder.lastChange() / 1_000_000;
        all.add(new Candidate(folder.run(), millis, () -> toStep(project, folder.run(), 0)));
      }
    }
    for (String name :
        run.map(given -> ChangeStoreLookup.ofRun(project, given))
            .orElseGet(() -> ChangeStore.names(project))) {
      String first = ChangeStoreLookup.runOf(name);
      // An apply of undone changes is a redo, which a later undo of that run supersedes.
      long since =
          JournalFolder.of(project, first).exists() && ChangeStoreLookup.isOfUndo(name)
              ? ChangeStore.lastUndo(project, name)
              : 0;
      for (String apply : ApplyHistory.of(project, name)) {
        if (Long.parseLong(apply) >= since) {
          all.add(new Candidate(first, Long.parseLong(apply), () -> ofApply(project, name, apply)));
        }
      }
    }
    all.sort(Comparator.comparingLong(Candidate::millis).reversed());
    return all;
  }

  private static Optional<UndoOperation> ofApply(Project project, String name, String apply) {
    ChangeStore store = ChangeStore.open(project, name);
    return Optional.of(
        new UndoOperation(
            store, ChangeStoreLookup.runOf(name), () -> new ApplyUndoPlan(store, apply)));
  }

  public String run() {
    return run;
  }

  public boolean isOfApply() {
    return plan instanceof ApplyUndoPlan;
  }

  /** Sorted by path. Each goes from the host's present version to the earlier one. */
  public List<PathChange> changes() {
    return plan.changes();
  }

  /** Whether a conflict is one only because the earlier version was not saved. */
  public boolean isUnsaved(PathChange change) {
    return plan.isUnsaved(change);
  }

  /**
   * Carries out some of the changes, all or none, with the folders that they need. It leaves out
   * conflicts, and what cannot go without them. Returns those that it carried out.
   */
  public List<PathChange> carryOut(List<PathChange> chosen, Diagnostics diagnostics) {
    List<PathChange> wanted = new ArrayList<>(ChangeSelection.withFolders(changes(), chosen));
    wanted.removeIf(PathChange::conflict);
    List<PathChange> possible = ChangeSelection.consistent(changes(), wanted);
    if (!possible.isEmpty()) {
      plan.undo(possible, diagnostics);
    }
    return possible;
  }

  @Override
  public void close() {
    store.close();
  }
}
