package dev.berm.workspace.apply;

import dev.berm.core.os.FilePath;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The temporary names that a journal uses on the host. */
final class TemporaryNames {
  private final ApplyJournal journal;

  /** The folders that the journal makes or removes. */
  private @Nullable Set<FilePath> addedOrRemoved;

  TemporaryNames(ApplyJournal journal) {
    this.journal = journal;
  }

  private Set<FilePath> addedOrRemoved() {
    if (addedOrRemoved == null) {
      addedOrRemoved = new HashSet<>();
      for (ApplyStep step : journal.steps()) {
        if (step.makesFolder() || step.removesFolder()) {
          addedOrRemoved.add(step.path());
        }
      }
    }
    return addedOrRemoved;
  }

  /** A name in the nearest parent that the journal neither creates nor removes. */
  FilePath beside(int step, String ending) {
    FilePath folder = journal.steps().get(step).path().parent();
    while (!addedOrRemoved().isEmpty() && addedOrRemoved().contains(folder)) {
      folder = folder.parent();
    }
    return folder.child(".berm-" + journal.name() + "-" + step + "." + ending);
  }

  DraftCursor cursor() {
    return new DraftCursor();
  }

  /**
   * Tells where the new entry of each step is made; ask in the steps' order. A new folder is made
   * with its content, so that one rename puts all of it in place.
   */
  final class DraftCursor {
    private Optional<FilePath> newFolder = Optional.empty();
    private FilePath draft = FilePath.ROOT;

    /** Whether a step's path lies within the new folder of an earlier one. */
    boolean isNested(ApplyStep step) {
      return newFolder.isPresent() && step.path().within(newFolder.get());
    }

    FilePath of(int number, ApplyStep step) {
      if (isNested(step)) {
        return draft.child(step.path().relativeTo(newFolder.orElseThrow()));
      }
      draft = beside(number, "new");
      newFolder = step.makesFolder() ? Optional.of(step.path()) : Optional.empty();
      return draft;
    }
  }
}
