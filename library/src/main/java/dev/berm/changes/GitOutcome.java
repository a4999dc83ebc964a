package dev.berm.changes;

import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.Flush;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/**
 * The records that come into force if a transaction succeeds. They wait beside the held changes
 * until the journal is done, and then stay with the journal.
 *
 * @param held the edits that are held afterwards
 * @param landed those that an undo of the apply would take back
 * @param taken those that it would hold again
 */
record GitOutcome(GitRecord held, GitRecord landed, GitRecord taken) {
  private static final String FOLDER = "git";
  private static final String HELD = "held";
  private static final String LANDED = "landed";
  private static final String TAKEN = "taken";
  private static final String WRITTEN = "written";

  private static FilePath waiting(FilePath heldFolder) {
    return heldFolder.child("git-outcome");
  }

  /** Drops the outcome of a transaction that never started. */
  static void clear(Held held) throws Errno {
    Entries.removeTree(waiting(held.folder()));
  }

  /** Call this just before the transaction, with the files that it writes for the edits. */
  void prepare(Held changes, Set<FilePath> written, Flush flush) throws IOException {
    FilePath folder = waiting(changes.folder());
    held.write(folder.child(HELD), flush);
    landed.write(folder.child(LANDED), flush);
    taken.write(folder.child(TAKEN), flush);
    GitRecord.of(List.of(), written, 0).write(folder.child(WRITTEN), flush);
    flush.addName(folder);
    flush.run();
  }

  /** It may be repeated. */
  static void conclude(Journal journal, boolean done, Flush flush) throws IOException {
    FilePath waiting = waiting(journal.heldFolder());
    FilePath own = journal.folder().child(FOLDER);
    if (Stat.exists(waiting)) {
      if (done) {
        Entries.move(waiting, own);
      } else {
        Entries.removeTree(waiting);
      }
      flush.addName(waiting);
    }
    if (!done || !Stat.exists(own)) {
      return;
    }
    GitRecord.replace(GitRecord.placeIn(journal.heldFolder()), own.child(HELD));
    flush.addName(GitRecord.placeIn(journal.heldFolder()));
    flush.addName(own);
    flush.addName(own.child(HELD));
    FilePath apply = History.folder(journal.project(), journal.held(), journal.undoes());
    if (journal.undoesApply() && Stat.exists(apply.child(Journal.PLAN))) {
      for (String name : List.of(LANDED, TAKEN)) {
        GitRecord.replace(apply.resolve(FOLDER + "/" + name), own.child(name));
        flush.addName(apply.resolve(FOLDER + "/" + name));
      }
    }
  }

  /** Where an apply that is being prepared keeps the objects that an undo would need. */
  static FilePath objectsForUndo(Held held) {
    return waiting(held.folder()).child(ObjectChanges.FOLDER);
  }

  static FilePath objectsKeptBy(FilePath journal) {
    return journal.child(FOLDER).child(ObjectChanges.FOLDER);
  }

  static GitRecord landedBy(FilePath journal) {
    return GitRecord.read(journal.child(FOLDER).child(LANDED));
  }

  static GitRecord takenBy(FilePath journal) {
    return GitRecord.read(journal.child(FOLDER).child(TAKEN));
  }

  /** The steps of a finished journal that only carried edits out, and mean nothing as files. */
  static Set<FilePath> writtenBy(FilePath journal) {
    return GitRecord.read(journal.child(FOLDER).child(WRITTEN)).paths();
  }
}
