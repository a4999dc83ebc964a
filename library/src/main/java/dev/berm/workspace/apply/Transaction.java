package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFolders;
import dev.berm.os.SyncBatch;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.PagedList;
import dev.berm.workspace.overlay.StatFingerprint;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Carries out a journal, all or nothing. New files are first staged on their file systems, and then
 * only renamed, so that a rollback needs no free space. After a crash, {@link #conclude} tells from
 * the files themselves how far it got.
 *
 * <p>Against a power cut, the plan is synced before the host is touched. Each mark is synced after
 * the writes that it records, and before any write that relies on it.
 */
final class Transaction {
  private final Diagnostics diagnostics;
  private final OpenFolders folders = new OpenFolders();
  private final SyncBatch batch = new SyncBatch();

  private ApplyJournal journal;
  private TemporaryNames names;
  private List<ApplyStep> steps;
  private List<String> staged = List.of();
  private List<String> results = List.of();
  private FilePath current;

  /** Whether an old version may lie beside its path, after EXDEV from the rename to the journal. */
  private boolean leftBeside = true;

  Transaction(ApplyJournal journal, Diagnostics diagnostics) {
    this.journal = journal;
    this.steps = journal.steps();
    this.names = new TemporaryNames(journal);
    this.diagnostics = diagnostics;
    this.current = journal.folder();
  }

  void run() {
    try (Fd _ = ApplyRecovery.lock(journal.project(), diagnostics);
        folders) {
      try {
        begin();
        openFolders(false);
        stage();
        renameIntoPlace();
        markDone();
      } catch (IOException | BermException e) {
        BermException failure =
            e instanceof IOException cause ? failure(current, cause) : (BermException) e;
        if (!Stat.exists(journal.folder().child(ApplyFolders.PLAN))) {
          NoFollowDirs.tryRemoveTree(ApplyFolders.pending(journal.project().state()));
        } else if (conclude()) {
          diagnostics.report(
              "all is changed, but the disk failed and may lose it: " + e.getMessage());
          return;
        }
        throw failure;
      }
      conclude(true);
    }
  }

  static BermException failure(FilePath path, IOException cause) {
    return new BermException(
        "change " + path, cause, "nothing was changed, so mend that and try again");
  }

  static BermException changedMeanwhile(FilePath path) {
    return new BermException(1, path + " has just changed, so nothing was done; try again");
  }

  private void begin() throws IOException {
    NoFollowFiles.makeFolders(journal.old(0).parent());
    batch.addName(journal.folder());
    if (!journal.isUndo()) {
      NoFollowFiles.makeFolders(journal.heldFolder().child(ApplyFolders.APPLIED));
      batch.addName(journal.heldFolder().child(ApplyFolders.APPLIED));
    }
    journal = journal.write(batch);
    steps = journal.steps();
    leftBeside = false;
    names = new TemporaryNames(journal);
  }

  /** Finishes and returns true if the host has all the changes, and otherwise rolls back. */
  boolean conclude() {
    try (folders) {
      staged = journal.stamps(ApplyJournal.STAGED);
      results = journal.stamps(ApplyJournal.DONE);
      boolean done = journal.has(ApplyJournal.DONE);
      conclude(done);
      return done;
    }
  }

  private void conclude(boolean done) {
    try {
      NoFollowDirs.remove(journal.reserve());
      openFolders(done);
      if (!done) {
        rollBack();
      }
      for (int i = 0; i < steps.size() && (leftBeside || !done); i++) {
        ApplyStep step = steps.get(i);
        if (done ? step.hadFile() : step.getsFile() || step.makesFolder()) {
          FilePath draft = names.beside(i, done ? "old" : "new");
          if (!done && step.makesFolder()) {
            NoFollowDirs.removeTree(draft);
          } else {
            folders.remove(draft);
          }
          batch.addName(draft);
        }
      }
      folders.close();
      current = journal.heldFolder();
      ApplyHistory.update(journal, done, staged, results, batch);
      for (ApplyStep step : steps.reversed()) {
        if (done ? step.getsFolder() : step.hadFolder()) {
          setFolderMode(step.path(), done ? step.afterMode() : step.beforeMode());
        }
      }
      batch.run();
      ApplyHistory.archive(journal, done, batch);
    } catch (IOException e) {
      throw new BermException(
          "tidy up after changing " + current,
          e,
          "mend that; the next command in this project goes on from here");
    }
  }

  /** Gives the owner full access to every folder, until {@link #conclude} sets the final modes. */
  private void openFolders(boolean done) throws IOException {
    for (ApplyStep step : steps) {
      int mode = done ? step.afterMode() : step.beforeMode();
      if ((done ? step.getsFolder() : step.hadFolder()) && (mode & 0700) != 0700) {
        current = step.path();
        setFolderMode(current, mode | 0700);
      }
    }
  }

  /** A folder keeps the set-group bit that the host gave it. */
  private void setFolderMode(FilePath folder, int mode) throws Errno {
    Optional<Stat> stat = Stat.of(folder).filter(Stat::isFolder);
    if (stat.isPresent() && stat.get().mode() != (mode | (stat.get().mode() & 07000))) {
      setMode(folder, mode | (stat.get().mode() & 07000));
    }
  }

  private void setMode(FilePath path, int mode) throws Errno {
    NoFollowDirs.setMode(path, mode);
    batch.add(path);
  }

  private void stage() throws IOException {
    current = journal.folder();
    try (PagedList.Writer<String> mark = journal.mark(ApplyJournal.STAGED)) {
      new Staging(journal, names, folders, batch).run(mark);
      journal.reserveSpace();
      staged = mark.finish(batch);
    }
  }

  private void renameIntoPlace() throws IOException {
    for (int i = steps.size() - 1; i >= 0; i--) {
      ApplyStep step = steps.get(i);
      current = step.path();
      if (step.removesFolder()) {
        folders.removeFolder(step.path());
        batch.addName(step.path());
      } else if (step.hadFile() && !step.getsFile()) {
        setAside(i);
      }
    }
    folders.close(); // open folders are about to be renamed
    TemporaryNames.DraftCursor cursor = names.cursor();
    for (int i = 0; i < steps.size(); i++) {
      ApplyStep step = steps.get(i);
      current = step.path();
      if (step.makesFolder() || (step.getsFile() && !step.changesOnlyMode())) {
        put(i, step, cursor);
      } else if (step.restoresAttributes(journal.stores())) {
        FileContents.copyFolderAttributes(step.source(), step.path());
        batch.add(step.path());
      }
    }
    // Modes come last: chmod changes the stamp of a file's other hard links too.
    for (int i = 0; i < steps.size(); i++) {
      ApplyStep step = steps.get(i);
      if (Staging.isOriginal(staged.get(i)) && step.after() != Stat.Kind.LINK) {
        int mode = StatFingerprint.mode(staged.get(i));
        current = step.path();
        if ((mode & 0777) != (step.afterMode() & 0777)) {
          setMode(current, (mode & 07000) | (step.afterMode() & 0777));
        }
      }
    }
  }

  private void put(int i, ApplyStep step, TemporaryNames.DraftCursor cursor) throws IOException {
    if (Staging.isExchanged(staged.get(i))) {
      folders.exchange(journal.old(i), step.path());
      batch.addName(journal.old(i));
      batch.addName(step.path());
      requireUnchanged(step, journal.old(i));
      return;
    }
    if (step.hadFile() && step.getsFile()) {
      setAside(i);
    }
    if (Staging.isOriginal(staged.get(i))) {
      folders.move(step.source(), step.path());
      batch.addName(step.source());
      batch.add(step.path()); // its content may never have been synced
    } else if (!cursor.isNested(step)) {
      folders.move(cursor.of(i, step), step.path());
      batch.addName(step.path());
    }
  }

  private void setAside(int i) throws IOException {
    ApplyStep step = steps.get(i);
    FilePath aside = journal.old(i);
    try {
      folders.move(step.path(), aside);
      batch.addName(aside);
    } catch (Errno e) {
      if (e.number() != Errno.EXDEV) {
        throw e;
      }
      leftBeside = true;
      aside = names.beside(i, "old");
      folders.move(step.path(), aside);
      if (step.before() == Stat.Kind.FILE || step.before() == Stat.Kind.LINK) {
        FileContents.copy(
            folders, aside, journal.old(i), step.beforeMode() | 0400, Optional.of(aside));
        batch.add(journal.old(i));
      }
    }
    batch.addName(step.path());
    requireUnchanged(step, aside);
  }

  private static void requireUnchanged(ApplyStep step, FilePath aside) throws IOException {
    if (!Stat.of(aside).map(StatFingerprint::ofContent).orElse("").equals(step.stamp())) {
      throw new IOException("it has just changed outside");
    }
  }

  private void markDone() throws IOException {
    current = journal.folder();
    try (PagedList.Writer<String> mark = journal.mark(ApplyJournal.DONE)) {
      for (ApplyStep step : steps) {
        mark.add(step.getsFile() ? StatFingerprint.at(step.path()) : StatFingerprint.ABSENT);
      }
      results = mark.finish(batch);
    }
  }

  /** What the user has changed since a crash stays, and the earlier version goes beside it. */
  private void rollBack() throws IOException {
    for (int i = staged.size() - 1; i >= 0; i--) {
      ApplyStep step = steps.get(i);
      current = step.path();
      batch.addName(current);
      if (Staging.isOriginal(staged.get(i))) {
        returnOriginal(step, Staging.stamp(staged.get(i)));
      } else if (step.getsFile()) {
        removeIfStaged(current, staged.get(i));
        if (Staging.isExchanged(staged.get(i))) {
          removeIfStaged(journal.old(i), staged.get(i));
        }
      } else if (step.makesFolder()
          && Stat.isFolder(current)
          && NoFollowFiles.list(current).isEmpty()) {
        folders.removeFolder(current);
      }
    }
    for (int i = 0; i < staged.size(); i++) {
      ApplyStep step = steps.get(i);
      current = step.path();
      if (step.removesFolder()) {
        if (Stat.exists(current) && !Stat.isFolder(current)) {
          FilePath aside = NoFollowDirs.renameAside(current, ".changed");
          diagnostics.report(current + " was changed meanwhile, and is now " + aside.name());
        }
        if (!Stat.exists(current)) {
          NoFollowFiles.makeFolders(current);
          FileContents.copyFolderAttributes(journal.old(i), current);
        }
      } else if (step.restoresAttributes(journal.stores()) && Stat.isFolder(current)) {
        FileContents.copyFolderAttributes(journal.old(i), current);
        batch.add(current);
      } else if (step.hadFile() && !step.changesOnlyMode()) {
        restore(i);
      }
    }
  }

  private void removeIfStaged(FilePath file, String staged) throws Errno {
    if (Stat.of(file).map(StatFingerprint::ofContent).equals(Optional.of(Staging.stamp(staged)))) {
      folders.remove(file);
    }
  }

  /** Gives a file that was renamed into place its earlier path and mode. */
  private void returnOriginal(ApplyStep step, String stamp) throws IOException {
    if (!Stat.exists(step.source())
        && StatFingerprint.fitsButForMode(stamp, Stat.of(step.path()))) {
      NoFollowFiles.makeFolders(step.source().parent());
      folders.move(step.path(), step.source());
      batch.addName(step.source());
    }
    Optional<Stat> source = Stat.of(step.source());
    if (StatFingerprint.fitsButForMode(stamp, source)
        && source.orElseThrow().mode() != StatFingerprint.mode(stamp)) {
      setMode(step.source(), StatFingerprint.mode(stamp));
    }
  }

  private void restore(int i) throws IOException {
    FilePath old = journal.old(i);
    if (Stat.exists(names.beside(i, "old"))) {
      folders.remove(old); // only a copy, and perhaps half of one
      old = names.beside(i, "old");
    }
    if (Stat.exists(old)) {
      FilePath path = steps.get(i).path();
      if (Stat.exists(path)) {
        FilePath aside = path.parent().child(path.name() + ".before-" + journal.name());
        diagnostics.report(
            path + " was changed meanwhile, and stays; the earlier version is " + aside.name());
        path = aside;
      }
      NoFollowFiles.makeFolders(path.parent());
      moveBack(i, old, path);
    }
  }

  private void moveBack(int i, FilePath old, FilePath path) throws IOException {
    try {
      folders.move(old, path);
    } catch (Errno e) {
      if (e.number() != Errno.EXDEV) {
        throw e;
      }
      // Only the copy on the journal's disk is left, as after "git clean".
      if (!StatFingerprint.fitsCopy(steps.get(i).stamp(), Stat.of(old))) {
        diagnostics.report(
            path + " may be cut short: its .berm-* file was removed after the crash");
      }
      FilePath draft = names.beside(i, "back");
      folders.remove(draft);
      FileContents.copy(folders, old, draft, steps.get(i).beforeMode() & 0777, Optional.of(old));
      folders.move(draft, path);
      batch.add(path);
      batch.run();
      folders.remove(old);
    }
  }
}
