package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Carries out a journal, all or nothing. New files are first copied next to their places, and then
 * only renamed, so that taking everything back needs no room on the disk. Whatever a crash leaves,
 * {@link #conclude} can tell from the files themselves.
 */
final class Transaction {
  private final Journal journal;
  private final List<Step> steps;
  private final Consumer<String> tell;

  /** The folders that the journal makes or removes. */
  private final Set<FilePath> passing = new HashSet<>();

  private FilePath current;

  Transaction(Journal journal, Consumer<String> tell) {
    this.journal = journal;
    this.steps = journal.steps();
    this.tell = tell;
    this.current = journal.folder();
    steps.stream()
        .filter(step -> step.hadFolder() != step.getsFolder())
        .forEach(step -> passing.add(step.path()));
  }

  void run() {
    try (Fd _ = Recovery.lock(journal.project(), tell)) {
      try {
        ExactFiles.makeFolders(journal.old(0).parent());
        ExactFiles.makeFolders(journal.heldFolder().child(History.FOLDER));
        journal.write();
        openFolders();
        journal.mark(Journal.STAGED, stage());
        swap();
        journal.mark(
            Journal.DONE,
            steps.stream()
                .map(step -> step.getsFile() ? Stamp.of(Stat.of(step.path())) : Stamp.ABSENT)
                .toList());
      } catch (IOException e) {
        BermException failure =
            new BermException(
                "change " + current, e, "nothing was changed, so mend that and try again");
        conclude();
        throw failure;
      } catch (BermException e) {
        conclude();
        throw e;
      }
      conclude();
    }
  }

  /** Finishes if the host has all the changes, and otherwise takes them back. Returns which. */
  boolean conclude() {
    try {
      boolean done = journal.has(Journal.DONE);
      if (!done) {
        openFolders();
        takeBack();
      }
      for (int i = 0; i < steps.size(); i++) {
        if (done ? steps.get(i).hadFile() : steps.get(i).getsFile()) {
          ExactFiles.remove(beside(i, done ? "old" : "new"));
        }
      }
      History.update(journal, done);
      for (Step step : steps.reversed()) {
        if (done ? step.getsFolder() : step.hadFolder()) {
          setFolderMode(step.path(), done ? step.afterMode() : step.beforeMode());
        }
      }
      History.file(journal, done);
      return done;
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
    while (passing.contains(folder)) {
      folder = folder.parent();
    }
    return folder.child(".berm-" + journal.name() + "-" + step + "." + ending);
  }

  private void openFolders() throws IOException {
    for (Step step : steps) {
      if (step.hadFolder() && (step.beforeMode() & 0700) != 0700) {
        current = step.path();
        setFolderMode(current, step.beforeMode() | 0700);
      }
    }
  }

  /** A folder keeps the set-group bit that the host gave it. */
  private static void setFolderMode(FilePath folder, int mode) throws Errno {
    Optional<Stat> stat = Stat.of(folder).filter(found -> found.kind() == Stat.Kind.FOLDER);
    if (stat.isPresent() && stat.get().mode() != (mode | (stat.get().mode() & 07000))) {
      Entries.setMode(folder, mode | (stat.get().mode() & 07000));
    }
  }

  private List<String> stage() throws IOException {
    List<String> stamps = new ArrayList<>();
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      current = step.path();
      // A link brings the very file back, with its owner and attributes.
      if (step.getsFile()
          && !(journal.isUndo() && Entries.tryHardLink(step.source(), beside(i, "new")))) {
        Contents.copy(step.source(), beside(i, "new"), step.afterMode() & 0777);
      }
      stamps.add(step.getsFile() ? Stat.of(beside(i, "new")).map(Stamp::ofContent).orElse("") : "");
    }
    return stamps;
  }

  private void swap() throws IOException {
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      current = step.path();
      if (step.hadFolder() && !step.getsFolder()) {
        Entries.removeFolder(step.path());
      } else if (step.hadFile() && !step.getsFile()) {
        setAside(i);
      }
    }
    for (int i = 0; i < steps.size(); i++) {
      Step step = steps.get(i);
      current = step.path();
      if (step.getsFolder() && !step.hadFolder()) {
        Entries.makeFolder(step.path());
      } else if (step.getsFile()) {
        if (step.hadFile()) {
          setAside(i);
        }
        Entries.move(beside(i, "new"), step.path());
      }
    }
  }

  private void setAside(int i) throws IOException {
    Step step = steps.get(i);
    FilePath aside = journal.old(i);
    try {
      Entries.move(step.path(), aside);
    } catch (Errno e) {
      if (e.number() != Errno.EXDEV) {
        throw e;
      }
      aside = beside(i, "old");
      Entries.move(step.path(), aside);
      if (step.before() == Stat.Kind.FILE || step.before() == Stat.Kind.LINK) {
        Contents.copy(aside, journal.old(i), 0600);
      }
    }
    if (!Stat.of(aside).map(Stamp::ofContent).orElse("").equals(step.stamp())) {
      throw new IOException("the host has just changed it");
    }
  }

  /** What the user has changed since a crash stays, and the earlier version goes beside it. */
  private void takeBack() throws IOException {
    List<String> staged = journal.stamps(Journal.STAGED);
    for (int i = staged.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      current = step.path();
      Optional<Stat> now = Stat.of(current);
      if (step.getsFile() && now.map(Stamp::ofContent).equals(Optional.of(staged.get(i)))) {
        ExactFiles.remove(current);
      } else if (step.getsFolder()
          && !step.hadFolder()
          && Stat.is(current, Stat.Kind.FOLDER)
          && ExactFiles.list(current).isEmpty()) {
        Entries.removeFolder(current);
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
      } else if (steps.get(i).hadFile()) {
        restore(i);
      }
    }
  }

  private void restore(int i) throws IOException {
    FilePath old = journal.old(i);
    if (Stat.exists(beside(i, "old"))) {
      ExactFiles.remove(old); // only a copy, and perhaps half of one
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
      Entries.move(old, path);
    }
  }
}
