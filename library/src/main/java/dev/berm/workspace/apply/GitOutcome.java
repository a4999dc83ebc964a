package dev.berm.workspace.apply;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.GitEdits;
import dev.berm.workspace.overlay.ObjectChanges;
import dev.berm.workspace.overlay.StoredGitEdits;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/**
 * The records of git edits that take effect if a transaction succeeds. They wait in the store until
 * the journal is done, and then stay with the journal.
 *
 * @param held the edits that are held afterwards
 * @param applied those that an undo of the apply would take back
 * @param consumed those that it would hold again
 */
record GitOutcome(List<GitEdits> held, List<GitEdits> applied, List<GitEdits> consumed) {
  private static final String FOLDER = "git";
  private static final String HELD = "held";
  private static final String APPLIED = "landed";
  private static final String CONSUMED = "taken";
  private static final String WRITTEN = "written";

  private static FilePath waiting(FilePath heldFolder) {
    return heldFolder.child("git-outcome");
  }

  /** Drops the outcome of a transaction that never started. */
  static void clear(ChangeStore store) throws Errno {
    NoFollowDirs.removeTree(waiting(store.folder()));
  }

  /** Call this just before the transaction, with the files that it writes for the edits. */
  void prepare(ChangeStore changes, Set<FilePath> written, SyncBatch batch) throws IOException {
    FilePath folder = waiting(changes.folder());
    StoredGitEdits.of(held).write(folder.child(HELD), batch);
    StoredGitEdits.of(applied).write(folder.child(APPLIED), batch);
    StoredGitEdits.of(consumed).write(folder.child(CONSUMED), batch);
    StoredGitEdits.of(List.of(), written, 0).write(folder.child(WRITTEN), batch);
    batch.addName(folder);
    batch.run();
  }

  /** Puts the records into effect, or drops them. It can be repeated after a crash. */
  static void conclude(ApplyJournal journal, boolean done, SyncBatch batch) throws IOException {
    FilePath waiting = waiting(journal.heldFolder());
    FilePath own = journal.folder().child(FOLDER);
    if (Stat.exists(waiting)) {
      if (done) {
        NoFollowDirs.move(waiting, own);
      } else {
        NoFollowDirs.removeTree(waiting);
      }
      batch.addName(waiting);
    }
    if (!done || !Stat.exists(own)) {
      return;
    }
    StoredGitEdits.replace(StoredGitEdits.placeIn(journal.heldFolder()), own.child(HELD));
    batch.addName(StoredGitEdits.placeIn(journal.heldFolder()));
    batch.addName(own);
    batch.addName(own.child(HELD));
    FilePath apply = ApplyFolders.of(journal.project(), journal.held(), journal.undoes());
    if (journal.undoesApply() && Stat.exists(apply.child(ApplyFolders.PLAN))) {
      for (String name : List.of(APPLIED, CONSUMED)) {
        StoredGitEdits.replace(apply.resolve(FOLDER + "/" + name), own.child(name));
        batch.addName(apply.resolve(FOLDER + "/" + name));
      }
    }
  }

  /** Where an apply that is being prepared keeps the objects that an undo would need. */
  static FilePath objectsForUndo(ChangeStore store) {
    return waiting(store.folder()).child(ObjectChanges.FOLDER);
  }

  static FilePath objectsKeptBy(FilePath journal) {
    return journal.child(FOLDER).child(ObjectChanges.FOLDER);
  }

  static StoredGitEdits appliedBy(FilePath journal) {
    return StoredGitEdits.read(journal.child(FOLDER).child(APPLIED));
  }

  static List<GitEdits> consumedBy(FilePath journal) {
    return StoredGitEdits.read(journal.child(FOLDER).child(CONSUMED)).edits();
  }

  /** The files that a finished journal wrote only to carry out edits to refs and indexes. */
  static Set<FilePath> writtenBy(FilePath journal) {
    return StoredGitEdits.read(journal.child(FOLDER).child(WRITTEN)).paths();
  }
}
