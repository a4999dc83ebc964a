package dev.berm.journal;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.Held;
import dev.berm.changes.HeldNames;
import dev.berm.changes.History;
import dev.berm.changes.Selection;
import dev.berm.changes.TakeBack;
import dev.berm.changes.Undoing;
import dev.berm.host.Project;
import dev.berm.text.FilePath;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The taking back of one change that went through Berm: an apply, or what a run did in place.
 * Nothing else can undo or apply that run's changes until this is closed.
 */
public final class Undo implements AutoCloseable {
  private final Held held;
  private final String run;
  private final boolean ofApply;
  private final List<Change> changes;
  private final Predicate<Change> unsaved;
  private final BiConsumer<List<Change>, Consumer<String>> action;

  private Undo(Held held, String run, Undoing apply) {
    this.held = held;
    this.run = run;
    this.ofApply = true;
    this.changes = apply.changes();
    this.unsaved = _ -> false;
    this.action = apply::undo;
  }

  private Undo(Held held, String run, RunReversal reversal) {
    this.held = held;
    this.run = run;
    this.ofApply = false;
    this.changes = reversal.changes();
    this.unsaved = reversal::isUnsaved;
    this.action = reversal::undo;
  }

  /**
   * The latest change that is not undone yet.
   *
   * @param run limits the choice to this run and the applies of its held changes
   * @param paths limits it to a change at or beneath these, unless there are none
   */
  public static Optional<Undo> latest(Project project, Optional<String> run, List<FilePath> paths) {
    for (Candidate candidate : candidates(project, run)) {
      Optional<Undo> undo = candidate.open().get();
      if (undo.isPresent()) {
        List<Change> changes = undo.get().changes;
        if (!(paths.isEmpty() ? changes : Selection.beneath(changes, paths)).isEmpty()) {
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
        try (Undo undo = candidate.open.get().orElse(null)) {
          if (undo != null && !undo.changes.isEmpty()) {
            return Optional.of(undo.run).filter(other -> !other.equals(run));
          }
        }
      }
    } catch (BermException _) {
      // The changes are in use or damaged, which an undo itself would say.
    }
    return Optional.empty();
  }

  /** Of the steps after one, or of all with zero. Empty if the run has no journal. */
  public static Optional<Undo> toStep(Project project, String run, int step) {
    if (!JournalFolder.of(project, run).exists()) {
      return Optional.empty();
    }
    Held held = Held.forUndone(project, run);
    return Optional.of(
        closingOnFailure(
            held,
            () ->
                new Undo(
                    held,
                    run,
                    new RunReversal(RunJournal.read(project, run).orElseThrow(), step, held))));
  }

  private record Candidate(String run, long millis, Supplier<Optional<Undo>> open) {}

  private static List<Candidate> candidates(Project project, Optional<String> run) {
    List<Candidate> all = new ArrayList<>();
    for (JournalFolder folder : JournalFolder.all(project)) {
      if (run.isEmpty() || run.get().equals(folder.run())) {
        all.add(
            new Candidate(
                folder.run(),
                folder.lastChange() / 1_000_000,
                () -> toStep(project, folder.run(), 0)));
      }
    }
    for (String name :
        run.map(given -> HeldNames.ofRun(project, given)).orElseGet(() -> Held.names(project))) {
      String first = HeldNames.runOf(name);
      // Such an apply did a run again, and a later undo of that run has superseded it.
      long since =
          JournalFolder.of(project, first).exists() && HeldNames.isOfUndo(name)
              ? TakeBack.latest(project, name).map(Instant::toEpochMilli).orElse(0L)
              : 0;
      for (String apply : History.of(project, name)) {
        if (Long.parseLong(apply) >= since) {
          all.add(
              new Candidate(
                  first,
                  Long.parseLong(apply),
                  () -> {
                    Held held = Held.open(project, name);
                    return Optional.of(
                        closingOnFailure(
                            held, () -> new Undo(held, first, new Undoing(held, apply))));
                  }));
        }
      }
    }
    all.sort(Comparator.comparingLong(Candidate::millis).reversed());
    return all;
  }

  private static Undo closingOnFailure(Held held, Supplier<Undo> make) {
    try {
      return make.get();
    } catch (RuntimeException e) {
      held.close();
      throw e;
    }
  }

  public String run() {
    return run;
  }

  public boolean isOfApply() {
    return ofApply;
  }

  /** Sorted by path. Each goes from the host's present version to the earlier one. */
  public List<Change> changes() {
    return changes;
  }

  /** Whether a conflict is one only because the earlier version was not saved. */
  public boolean isUnsaved(Change change) {
    return unsaved.test(change);
  }

  /**
   * Carries out some of the changes, all or none, with the folders that they need. It leaves out
   * conflicts, and what cannot go without them. Returns those that it carried out.
   */
  public List<Change> carryOut(List<Change> chosen, Consumer<String> tell) {
    List<Change> possible =
        Selection.whole(
            changes,
            Selection.withFolders(changes, chosen).stream()
                .filter(change -> !change.conflict())
                .toList());
    if (!possible.isEmpty()) {
      action.accept(possible, tell);
    }
    return possible;
  }

  @Override
  public void close() {
    held.close();
  }
}
