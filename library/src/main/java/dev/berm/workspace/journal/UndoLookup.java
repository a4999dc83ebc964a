package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import dev.berm.workspace.apply.ApplyUndoPlan;
import dev.berm.workspace.apply.UndoPlan;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** Finds and plans the undo that the user means. */
public final class UndoLookup {
  private UndoLookup() {}

  /**
   * The latest change that is not undone yet.
   *
   * @param run limits the choice to this run and the applies of its held changes
   * @param paths limits it to a change at or beneath these, unless there are none
   */
  public static Optional<UndoPlan> latest(
      Project project, Optional<String> run, List<FilePath> paths) {
    for (Candidate candidate : candidates(project, run)) {
      Optional<UndoPlan> undo = candidate.open().get();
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
        try (UndoPlan undo = candidate.open.get().orElse(null)) {
          if (undo != null && !undo.changes().isEmpty()) {
            return Optional.of(undo.run()).filter(other -> !other.equals(run));
          }
        }
      }
    } catch (BermException _) {
      // The changes are in use or damaged, which an undo itself would say.
    }
    return Optional.empty();
  }

  /** Undoes the steps after one, or all of them with zero. Empty if the run has no journal. */
  public static Optional<UndoPlan> toStep(Project project, String run, int step) {
    if (!JournalFolder.of(project, run).exists()) {
      return Optional.empty();
    }
    return plan(
        ChangeStore.forUndone(project, run),
        store -> new RunUndoPlan(RunJournal.read(project, run).orElseThrow(), step, store));
  }

  private record Candidate(String run, long millis, Supplier<Optional<UndoPlan>> open) {}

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
      for (String apply : ApplyFolders.names(project, name)) {
        if (Long.parseLong(apply) >= since) {
          Supplier<Optional<UndoPlan>> open =
              () -> plan(ChangeStore.open(project, name), store -> new ApplyUndoPlan(store, apply));
          all.add(new Candidate(first, Long.parseLong(apply), open));
        }
      }
    }
    all.sort(Comparator.comparingLong(Candidate::millis).reversed());
    return all;
  }

  /** The plan takes the store over. If planning fails, this closes it. */
  private static Optional<UndoPlan> plan(
      ChangeStore store, Function<ChangeStore, UndoPlan> planner) {
    try {
      return Optional.of(planner.apply(store));
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
  }
}
