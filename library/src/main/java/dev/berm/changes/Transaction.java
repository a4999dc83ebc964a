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
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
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

  /** The folders that the journal makes or removes. */
  private final Set<FilePath> passing = new HashSet<>();

  private Journal journal;
  private List<Step> steps;
  private List<String> staged = List.of();
  private List<String> results = List.of();
  private FilePath current;

  /** Whether an old version may lie beside its place, since the journal is on another disk. */
  private boolean leftBeside = true;

  Transaction(Journal journal, Consumer<String> tell) {
    this.journal = journal;
    this.steps = journal.steps();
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
        BermException failure = e instanceof IOException cause ? failure(cause) : (BermException) e;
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

  private BermException failure(IOException cause) {
    return new BermException(
        "change " + current, cause, "nothing was changed, so mend that and try again");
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
    findPassing();
  }

  private void findPassing() {
    for (Step step : steps) {
      if (step.hadFolder() != step.getsFolder()) {
        passing.add(step.path());
      }
    }
  }

  /** Finishes if the host has all the changes, and otherwise takes them back. Returns which. */
  boolean conclude() {
    try (folders) {
      findPassing();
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
        if (done ? steps.get(i).hadFile() : steps.get(i).getsFile()) {
          folders.remove(beside(i, done ? "old" : "new"));
          flush.addName(beside(i, "old"));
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

  /** A temporary name in the nearest folder that is there throughout. */
  private FilePath beside(int step, String ending) {
    FilePath folder = steps.get(step).path().parent();
    while (!passing.isEmpty() && passing.contains(folder)) {
      folder = folder.parent();
    }
    return folder.child(".berm-" + journal.name() + "-" + step + "." + ending);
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
    Staging staging = new Staging(journal, folders, flush);
    try (Rows.Writer<String> mark = journal.mark(Journal.STAGED)) {
      for (int i = 0; i < steps.size(); i++) {
        Step step = steps.get(i);
        current = step.path();
        mark.add(step.getsFile() ? staging.prepare(step, beside(i, "new"), journal.old(i)) : "");
      }
      current = journal.folder();
      Reserve.make(journal);
      staged = mark.finish(flush);
    }
  }

  private void swap() throws IOException {
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      current = step.path();
      if (step.hadFolder() && !step.getsFolder()) {
        folders.removeFolder(step.path());
        flush.addName(step.path());
      } else if (step.hadFile() && !step.getsFile()) {
        setAside(i);
      }
    }
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      current = step.path();
      if (step.getsFolder() && !step.hadFolder()) {
        folders.makeFolder(step.path());
        flush.add(step.path());
      } else if (step.getsFile() && !step.changesOnlyMode()) {
        if (step.hadFile()) {
          setAside(i);
        }
        FilePath ready = Staging.isOriginal(staged.get(i)) ? step.source() : beside(i, "new");
        folders.move(ready, step.path());
        flush.addName(ready);
        if (Staging.isOriginal(staged.get(i))) {
          flush.add(step.path()); // its store may never have been flushed
        } else {
          flush.addName(step.path());
        }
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
      aside = beside(i, "old");
      folders.move(step.path(), aside);
      if (step.before() == Stat.Kind.FILE || step.before() == Stat.Kind.LINK) {
        Contents.copy(folders, aside, journal.old(i), step.beforeMode() | 0400, Optional.of(aside));
        flush.add(journal.old(i));
      }
    }
    flush.addName(step.path());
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
        if (Stat.of(current).map(Stamp::ofContent).equals(Optional.of(staged.get(i)))) {
          folders.remove(current);
        }
      } else if (step.getsFolder()
          && !step.hadFolder()
          && Stat.is(current, Stat.Kind.FOLDER)
          && ExactFiles.list(current).isEmpty()) {
        folders.removeFolder(current);
      }
    }
    for (int i = 0; i < staged.size(); i++) {
      current = steps.get(i).path();
      if (steps.get(i).hadFolder() && !steps.get(i).getsFolder()) {
        if (Stat.exists(current) && !Stat.is(current, Stat.Kind.FOLDER)) {
          tell.accept(
              current
                  + " was changed meanwhile, and is now "
                  + ExactFiles.renameAside(current, ".changed").name());
        }
        ExactFiles.makeFolders(current);
      } else if (steps.get(i).hadFile() && !steps.get(i).changesOnlyMode()) {
        restore(i);
      }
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
    if (Stat.exists(beside(i, "old"))) {
      folders.remove(old); // only a copy, and perhaps half of one
      old = beside(i, "old");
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
      folders.move(old, path);
    }
  }
}
