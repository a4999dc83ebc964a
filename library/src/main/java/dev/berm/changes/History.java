package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Flush;
import dev.berm.sys.OpenFolders;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The finished applies of one run's held changes, with the versions that they replaced. */
public final class History {
  static final String FOLDER = "applied";

  /** Holds the journals of undos that took away a version for which the layers had no place. */
  static final String TAKEN = "taken";

  private History() {}

  /** The names of the applies that are not wholly undone, the latest first. They sort by time. */
  public static List<String> of(Project project, String held) {
    return ExactFiles.listIfPossible(Held.home(project).child(held).child(FOLDER)).stream()
        .map(ExactFiles.Entry::name)
        .filter(name -> Stat.exists(folder(project, held, name).child(Journal.PLAN)))
        .sorted(Comparator.reverseOrder())
        .toList();
  }

  static FilePath folder(Project project, String held, String apply) {
    return Held.home(project).child(held).child(FOLDER).child(apply);
  }

  static Set<FilePath> undone(FilePath apply) {
    Set<FilePath> paths = new HashSet<>();
    Json.list(StateFile.read(apply.child("undone.json")), "paths")
        .forEach(path -> paths.add(FilePath.of(path.toString())));
    return paths;
  }

  /**
   * Notes what a journal did in the records that refer to its paths. This may be repeated.
   *
   * @param staged the stamps of the first mark
   * @param results those of the second
   */
  static void update(
      Journal journal, boolean done, List<String> staged, List<String> results, Flush flush)
      throws IOException {
    GitOutcome.conclude(journal, done, flush);
    if (done && journal.isUndo()) {
      recordUndo(journal, staged, results, flush);
      return;
    }
    try {
      if (done) {
        Baseline baseline = new Baseline(journal.heldFolder());
        for (Step step : journal.steps()) {
          if (!step.onlyOpens()) {
            baseline.set(step.path(), Stamp.CLOSED);
          }
        }
        baseline.save(flush);
      } else {
        Restamping restamping = new Restamping(journal.project());
        for (Step step : journal.steps()) {
          if (step.hadFile()) {
            stampIf(step.path(), step.stamp())
                .ifPresent(now -> restamping.add(step.path(), step.fullStamp(), now));
          }
        }
        restamping.run(journal.folder(), flush);
      }
    } catch (BermException full) {
      // A full disk must not block every command. Without this note, more counts as a conflict.
    }
  }

  /** Ends a journal. That of an apply is kept for undo, and so is any that has versions left. */
  static void file(Journal journal, boolean done, Flush flush) throws IOException {
    if (done
        && !(journal.isUndo() && ExactFiles.listIfPossible(journal.old(0).parent()).isEmpty())) {
      FilePath home = journal.heldFolder().child(journal.isUndo() ? TAKEN : FOLDER);
      ExactFiles.makeFolders(home);
      Entries.move(journal.folder(), home.child(journal.name()));
      flush.add(home);
    } else {
      ExactFiles.remove(journal.folder().child(Journal.PLAN));
      flush.addName(journal.folder().child(Journal.PLAN));
      flush.run(); // a plan must not come back without its marks
      Entries.removeTree(journal.folder());
    }
    flush.addName(journal.folder());
    flush.run();
  }

  private static Optional<String> stampIf(FilePath path, String contentStamp) {
    return Stat.of(path)
        .filter(stat -> Stamp.ofContent(stat).equals(contentStamp))
        .map(stat -> Stamp.of(Optional.of(stat)));
  }

  /** What is undone is held again. */
  private static void recordUndo(
      Journal undo, List<String> staged, List<String> results, Flush flush) throws IOException {
    FilePath folder = folder(undo.project(), undo.held(), undo.undoes());
    Optional<Journal> apply =
        undo.undoesApply() ? Journal.read(undo.project(), folder) : Optional.empty();
    if (undo.undoesApply() && apply.isEmpty()) {
      Entries.removeTree(folder); // all else was done before a crash
      return;
    }
    List<Step> applied = apply.map(Journal::steps).orElse(List.of());
    BitSet undoneNow = new BitSet();
    Set<FilePath> forGit = GitOutcome.writtenBy(undo.folder());
    Restamping restamping = new Restamping(undo.project());
    try (OpenFolders folders = new OpenFolders()) {
      Reholding reholding = new Reholding(undo, folders, flush);
      for (int i = 0, match = 0; i < undo.steps().size(); i++) {
        Step step = undo.steps().get(i);
        if (step.onlyOpens() || forGit.contains(step.path())) {
          continue;
        }
        String stamp = step.getsFolder() ? Stamp.ofFolder(step.afterMode()) : results.get(i);
        if (step.getsFile()
            && !Staging.isOriginal(staged.get(i))
            && step.source().withinAny(undo.stores())) {
          folders.remove(step.source()); // an earlier Berm linked it, so this changes the stamp too
          stamp = stampIf(step.path(), Staging.stamp(staged.get(i))).orElse(Stamp.CHANGED);
        }
        while (match < applied.size() && applied.get(match).path().compareTo(step.path()) < 0) {
          match++;
        }
        if (match < applied.size() && applied.get(match).path().equals(step.path())) {
          Step earlier = applied.get(match);
          undoneNow.set(match);
          if (earlier.hadFile()) {
            restamping.add(step.path(), earlier.fullStamp(), stamp);
          }
          stamp = earlier.forced() ? Stamp.CHANGED : stamp;
        }
        reholding.hold(i, step, stamp);
      }
      reholding.finish();
    }
    if (apply.isPresent()) {
      restamping.run(folder, flush);
      markUndone(folder, applied, undoneNow, flush);
    }
  }

  private static void markUndone(FilePath folder, List<Step> applied, BitSet now, Flush flush)
      throws IOException {
    Set<FilePath> undone = undone(folder);
    Set<FilePath> forGit = GitOutcome.writtenBy(folder);
    if (GitOutcome.landedBy(folder).folders().isEmpty()
        && IntStream.range(0, applied.size())
            .allMatch(i ->
                now.get(i)
                    || forGit.contains(applied.get(i).path())
                    || undone.contains(applied.get(i).path())
                    || Undoing.passesOver(applied.get(i)))) {
      ExactFiles.remove(folder.child(Journal.PLAN));
      flush.addName(folder.child(Journal.PLAN));
      flush.run();
      Entries.removeTree(folder);
    } else {
      now.stream().forEach(i -> undone.add(applied.get(i).path()));
      StateFile.write(folder.child("undone.json"), Json.object("paths", undone), flush);
    }
  }
}
