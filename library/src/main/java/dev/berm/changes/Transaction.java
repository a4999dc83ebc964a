package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Flush;
import dev.berm.sys.OpenFolders;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Carries out a journal, all or nothing. New files are first made ready on their file systems, and
 * then only renamed, so that taking everything back needs no room on the disk. Whatever a crash
 * leaves, {@link #conclude} can tell from the files themselves.
 *
 * <p>Against a power cut, the plan is on the disk before the host is touched, and each mark gets
 * there after all that it vouches for, and before anything that relies on it.
 */
final class Transaction {
  private final Consumer<String> tell;
  private final OpenFolders folders = new OpenFolders();
  private final Flush flush = new Flush();

  private Journal journal;
  private Drafts drafts;
  private List<Step> steps;
  private List<String> staged = List.of();
  private List<String> results = List.of();
  private FilePath current;

  /** Whether an old version may lie beside its place, since the journal is on another disk. */
  private boolean leftBeside = true;

  Transaction(Journal journal, Consumer<String> tell) {
    this.journal = journal;
    this.steps = journal.steps();
    this.drafts = new Drafts(journal);
    this.tell = tell;
    this.current = journal.folder();
  }

  void run() {
    try (Fd _ = Recovery.lock(journal.project(), tell);
        folders) {
      try {
        begin();
        openFolders(false);
        stage();
        swap();
        markDone();
      } catch (IOException | BermException e) {
        BermException failure =
            e instanceof IOException cause ? failure(current, cause) : (BermException) e;
        if (!Stat.exists(journal.folder().child(Journal.PLAN))) {
          Recovery.clear(journal.project());
        } else if (conclude()) {
          tell.accept("all is changed, but the disk failed and may lose it: " + e.getMessage());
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

  private void begin() throws IOException {
    ExactFiles.makeFolders(journal.old(0).parent());
    flush.addName(journal.folder());
    if (!journal.isUndo()) {
      ExactFiles.makeFolders(journal.heldFolder().child(History.FOLDER));
      flush.addName(journal.heldFolder().child(History.FOLDER));
    }
    journal = journal.write(flush);
    steps = journal.steps();
    leftBeside = false;
    drafts = new Drafts(journal);
  }

  /** Finishes if the host has all the changes, and otherwise takes them back. Returns which. */
  boolean conclude() {
    try (folders) {
      staged = journal.stamps(Journal.STAGED);
      results = journal.stamps(Journal.DONE);
      boolean done = journal.has(Journal.DONE);
      conclude(done);
      return done;
    }
  }

  private void conclude(boolean done) {
    try {
      Reserve.release(journal);
      openFolders(done);
      if (!done) {
        takeBack();
      }
      for (int i = 0; i < steps.size() && (leftBeside || !done); i++) {
        Step step = steps.get(i);
        if (done ? step.hadFile() : step.getsFile() || step.makesFolder()) {
          FilePath draft = drafts.beside(i, done ? "old" : "new");
          if (!done && step.makesFolder()) {
            Entries.removeTree(draft);
          } else {
            folders.remove(draft);
          }
          flush.addName(draft);
        }
      }
      folders.close();
      current = journal.heldFolder();
      History.update(journal, done, staged, results, flush);
      for (Step step : steps.reversed()) {
        if (done ? step.getsFolder() : step.hadFolder()) {
          setFolderMode(step.path(), done ? step.afterMode() : step.beforeMode());
        }
      }
      flush.run();
      History.file(journal, done, flush);
    } catch (IOException e) {
      throw new BermException(
          "tidy up after changing " + current,
          e,
          "mend that; the next command in this project goes on from here");
    }
  }

  /** Until the end, the owner can work in every folder. */
  private void openFolders(boolean done) throws IOException {
    for (Step step : steps) {
      int mode = done ? step.afterMode() : step.beforeMode();
      if ((done ? step.getsFolder() : step.hadFolder()) && (mode & 0700) != 0700) {
        current = step.path();
        setFolderMode(current, mode | 0700);
      }
    }
  }

  /** A folder keeps the set-group bit that the host gave it. */
  private void setFolderMode(FilePath folder, int mode) throws Errno {
    Optional<Stat> stat = Stat.of(folder).filter(found -> found.kind() == Stat.Kind.FOLDER);
    if (stat.isPresent() && stat.get().mode() != (mode | (stat.get().mode() & 07000))) {
      setMode(folder, mode | (stat.get().mode() & 07000));
    }
  }

  private void setMode(FilePath path, int mode) throws Errno {
    Entries.setMode(path, mode);
    flush.add(path);
  }

  private void stage() throws IOException {
    current = journal.folder();
    try (Rows.Writer<String> mark = journal.mark(Journal.STAGED)) {
      new Staging(journal, drafts, folders, flush).run(mark);
      Reserve.make(journal);
      staged = mark.finish(flush);
    }
  }

  private void swap() throws IOException {
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      current = step.path();
      if (step.removesFolder()) {
        folders.removeFolder(step.path());
        flush.addName(step.path());
      } else if (step.hadFile() && !step.getsFile()) {
        setAside(i);
      }
    }
    folders.close(); // some are about to get other names
    Drafts.Walk walk = drafts.walk();
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      current = step.path();
      if (step.makesFolder() || (step.getsFile() && !step.changesOnlyMode())) {
        put(i, step, walk);
      } else if (step.restoresAttributes(journal.stores())) {
        Contents.copyFolderAttributes(step.source(), step.path());
        flush.add(step.path());
      }
    }
    // Modes come last, since a file's other names would seem to have been changed by the host.
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      if (Staging.isOriginal(staged.get(i)) && step.after() != Stat.Kind.LINK) {
        int mode = Stamp.mode(staged.get(i));
        current = step.path();
        if ((mode & 0777) != (step.afterMode() & 0777)) {
          setMode(current, (mode & 07000) | (step.afterMode() & 0777));
        }
      }
    }
  }

  private void put(int i, Step step, Drafts.Walk walk) throws IOException {
    if (Staging.isTraded(staged.get(i))) {
      folders.exchange(journal.old(i), step.path());
      flush.addName(journal.old(i));
      flush.addName(step.path());
      requireUnchanged(step, journal.old(i));
      return;
    }
    if (step.hadFile() && step.getsFile()) {
      setAside(i);
    }
    if (Staging.isOriginal(staged.get(i))) {
      folders.move(step.source(), step.path());
      flush.addName(step.source());
      flush.add(step.path()); // its store may never have been flushed
    } else if (!walk.isNested(step)) {
      folders.move(walk.of(i, step), step.path());
      flush.addName(step.path());
    }
  }

  private void setAside(int i) throws IOException {
    Step step = steps.get(i);
    FilePath aside = journal.old(i);
    try {
      folders.move(step.path(), aside);
      flush.addName(aside);
    } catch (Errno e) {
      if (e.number() != Errno.EXDEV) {
        throw e;
      }
      leftBeside = true;
      aside = drafts.beside(i, "old");
      folders.move(step.path(), aside);
      if (step.before() == Stat.Kind.FILE || step.before() == Stat.Kind.LINK) {
        Contents.copy(folders, aside, journal.old(i), step.beforeMode() | 0400, Optional.of(aside));
        flush.add(journal.old(i));
      }
    }
    flush.addName(step.path());
    requireUnchanged(step, aside);
  }

  private static void requireUnchanged(Step step, FilePath aside) throws IOException {
    if (!Stat.of(aside).map(Stamp::ofContent).orElse("").equals(step.stamp())) {
      throw new IOException("the host has just changed it");
    }
  }

  private void markDone() throws IOException {
    current = journal.folder();
    try (Rows.Writer<String> mark = journal.mark(Journal.DONE)) {
      for (Step step : steps) {
        mark.add(step.getsFile() ? Stamp.of(Stat.of(step.path())) : Stamp.ABSENT);
      }
      results = mark.finish(flush);
    }
  }

  /** What the user has changed since a crash stays, and the earlier version goes beside it. */
  private void takeBack() throws IOException {
    for (int i = staged.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      current = step.path();
      flush.addName(current);
      if (Staging.isOriginal(staged.get(i))) {
        returnOriginal(step, Staging.stamp(staged.get(i)));
      } else if (step.getsFile()) {
        removeIfStaged(current, staged.get(i));
        if (Staging.isTraded(staged.get(i))) {
          removeIfStaged(journal.old(i), staged.get(i));
        }
      } else if (step.makesFolder()
          && Stat.is(current, Stat.Kind.FOLDER)
          && ExactFiles.list(current).isEmpty()) {
        folders.removeFolder(current);
      }
    }
    for (int i = 0; i < staged.size(); i++) {
      current = steps.get(i).path();
      if (steps.get(i).removesFolder()) {
        if (Stat.exists(current) && !Stat.is(current, Stat.Kind.FOLDER)) {
          tell.accept(
              current
                  + " was changed meanwhile, and is now "
                  + ExactFiles.renameAside(current, ".changed").name());
        }
        if (!Stat.exists(current)) {
          ExactFiles.makeFolders(current);
          Contents.copyFolderAttributes(journal.old(i), current);
        }
      } else if (steps.get(i).restoresAttributes(journal.stores())
          && Stat.is(current, Stat.Kind.FOLDER)) {
        Contents.copyFolderAttributes(journal.old(i), current);
        flush.add(current);
      } else if (steps.get(i).hadFile() && !steps.get(i).changesOnlyMode()) {
        restore(i);
      }
    }
  }

  private void removeIfStaged(FilePath file, String staged) throws Errno {
    if (Stat.of(file).map(Stamp::ofContent).equals(Optional.of(Staging.stamp(staged)))) {
      folders.remove(file);
    }
  }

  /** Gives a file that was not copied its earlier place and mode. */
  private void returnOriginal(Step step, String stamp) throws IOException {
    if (!Stat.exists(step.source()) && Stamp.fitsButForMode(stamp, Stat.of(step.path()))) {
      ExactFiles.makeFolders(step.source().parent());
      folders.move(step.path(), step.source());
      flush.addName(step.source());
    }
    Optional<Stat> source = Stat.of(step.source());
    if (Stamp.fitsButForMode(stamp, source) && source.orElseThrow().mode() != Stamp.mode(stamp)) {
      setMode(step.source(), Stamp.mode(stamp));
    }
  }

  private void restore(int i) throws IOException {
    FilePath old = journal.old(i);
    if (Stat.exists(drafts.beside(i, "old"))) {
      folders.remove(old); // only a copy, and perhaps half of one
      old = drafts.beside(i, "old");
    }
    if (Stat.exists(old)) {
      FilePath path = steps.get(i).path();
      if (Stat.exists(path)) {
        FilePath aside = path.parent().child(path.name() + ".before-" + journal.name());
        tell.accept(
            path + " was changed meanwhile, and stays; the earlier version is " + aside.name());
        path = aside;
      }
      ExactFiles.makeFolders(path.parent());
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
      if (!Stamp.fitsCopy(steps.get(i).stamp(), Stat.of(old))) {
        tell.accept(path + " may be cut short: its .berm-* file was removed after the crash");
      }
      FilePath draft = drafts.beside(i, "back");
      folders.remove(draft);
      Contents.copy(folders, old, draft, steps.get(i).beforeMode() & 0777, Optional.of(old));
      folders.move(draft, path);
      flush.add(path);
      flush.run();
      folders.remove(old);
    }
  }
}
