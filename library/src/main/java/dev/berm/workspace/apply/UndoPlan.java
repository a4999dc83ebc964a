package dev.berm.workspace.apply;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Predicate;

/**
 * The changes that would take back an apply or a run, against the host as it is now. Nothing else
 * can undo or apply that run's changes until this is closed.
 */
public abstract class UndoPlan implements AutoCloseable {
  /** What the host had at each path when it was compared. */
  protected final Map<FilePath, Stat> found = new HashMap<>();

  protected final ChangeStore store;
  protected final GitUndo git;

  /** {@code apply} is the journal of the apply, if the undo is of one. */
  protected UndoPlan(ChangeStore store, Optional<FilePath> apply) {
    this.store = store;
    this.git = new GitUndo(store, apply, found);
  }

  public final String run() {
    return ChangeStoreLookup.runOf(store.name());
  }

  /** Sorted by path. Each goes from the host's present version to the earlier one. */
  public final List<PathChange> changes() {
    return git.changes();
  }

  /** Whether a change is in conflict only because the version to restore was not saved. */
  public boolean isUnsaved(PathChange change) {
    return false;
  }

  /**
   * Carries out some of the changes, all or none, with the folders that they need. It leaves out
   * conflicts, and what cannot go without them. Returns those that it carried out.
   */
  public final List<PathChange> carryOut(List<PathChange> chosen, Diagnostics diagnostics) {
    List<PathChange> wanted = new ArrayList<>(ChangeSelection.withFolders(changes(), chosen));
    wanted.removeIf(PathChange::conflict);
    List<PathChange> possible = ChangeSelection.consistent(changes(), wanted);
    if (!possible.isEmpty()) {
      undo(possible, diagnostics);
    }
    return possible;
  }

  /** Carries out some of the changes, all or none. None of them may be in conflict. */
  public abstract void undo(List<PathChange> chosen, Diagnostics diagnostics);

  /**
   * Adds a deletion for what the user has put into the folders that the undo would remove.
   *
   * @param known tells the paths that the undo has already dealt with
   * @param deletion gives the change for such an entry, from its folder's change and its version
   */
  protected final void addUsersEntries(
      List<PathChange> changes,
      Predicate<FilePath> known,
      BiFunction<PathChange, FileVersion, PathChange> deletion) {
    for (int i = 0; i < changes.size(); i++) { // also visits the subfolders that it adds
      PathChange folder = changes.get(i);
      if (!folder.removesFolder()) {
        continue;
      }
      for (FilePath path : NoFollowDirs.children(folder.path())) {
        Optional<Stat> stat = known.test(path) ? Optional.empty() : Stat.of(path);
        if (stat.isPresent()) {
          found.put(path, stat.get());
          changes.add(deletion.apply(folder, FileVersion.of(path, stat.get())));
        }
      }
    }
  }

  @Override
  public final void close() {
    store.close();
  }
}
