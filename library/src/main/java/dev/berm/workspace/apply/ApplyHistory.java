package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFolders;
import dev.berm.os.SyncBatch;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.Baseline;
import dev.berm.workspace.overlay.StatFingerprint;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The finished applies of one run's held changes, with the versions that they replaced. */
final class ApplyHistory {

  /** Holds the journals of undos that removed a version for which the layers had no place. */
  static final String TAKEN = "taken";

  private ApplyHistory() {}

  static Set<FilePath> undone(FilePath apply) {
    return new HashSet<>(StateFile.paths(StateFile.read(apply.child("undone.json")), "paths"));
  }

  /**
   * Updates the baselines and earlier journals that refer to a journal's paths. It can be repeated
   * after a crash.
   *
   * @param staged the stamps of {@link ApplyJournal#STAGED}
   * @param results those of {@link ApplyJournal#DONE}
   */
  static void update(
      ApplyJournal journal,
      boolean done,
      List<String> staged,
      List<String> results,
      SyncBatch batch)
      throws IOException {
    GitOutcome.conclude(journal, done, batch);
    if (done && journal.isUndo()) {
      recordUndo(journal, staged, results, batch);
      return;
    }
    try {
      if (done) {
        Baseline baseline = new Baseline(journal.heldFolder());
        for (ApplyStep step : journal.steps()) {
          if (!step.onlyOpens()) {
            baseline.set(step.path(), StatFingerprint.RESOLVED);
          }
        }
        baseline.save(batch);
      } else {
        FingerprintRefresh refresh = new FingerprintRefresh(journal.project());
        for (ApplyStep step : journal.steps()) {
          if (step.hadFile()) {
            stampIf(step.path(), step.stamp())
                .ifPresent(now -> refresh.add(step.path(), step.fullStamp(), now));
          }
        }
        refresh.run(journal.folder(), batch);
      }
    } catch (BermException full) {
      // A full disk must not block every command. Without this note, more counts as a conflict.
    }
  }

  /** Removes the pending journal, but keeps an apply's, and an undo's with old versions left. */
  static void archive(ApplyJournal journal, boolean done, SyncBatch batch) throws IOException {
    if (done
        && !(journal.isUndo() && NoFollowFiles.listIfPossible(journal.old(0).parent()).isEmpty())) {
      FilePath home = journal.heldFolder().child(journal.isUndo() ? TAKEN : ApplyFolders.APPLIED);
      NoFollowFiles.makeFolders(home);
      NoFollowDirs.move(journal.folder(), home.child(journal.name()));
      batch.add(home);
    } else {
      delete(journal.folder(), batch);
    }
    batch.addName(journal.folder());
    batch.run();
  }

  /** The plan's removal is synced first, or a power cut could leave a plan without its marks. */
  private static void delete(FilePath journal, SyncBatch batch) throws IOException {
    NoFollowDirs.remove(journal.child(ApplyFolders.PLAN));
    batch.addName(journal.child(ApplyFolders.PLAN));
    batch.run();
    NoFollowDirs.removeTree(journal);
  }

  private static Optional<String> stampIf(FilePath path, String contentStamp) {
    return Stat.of(path)
        .filter(stat -> StatFingerprint.ofContent(stat).equals(contentStamp))
        .map(stat -> StatFingerprint.of(Optional.of(stat)));
  }

  /** Holds what an undo took from the host, and marks the steps of the apply as undone. */
  private static void recordUndo(
      ApplyJournal undo, List<String> staged, List<String> results, SyncBatch batch)
      throws IOException {
    FilePath folder = ApplyFolders.of(undo.project(), undo.held(), undo.undoes());
    Optional<ApplyJournal> apply =
        undo.undoesApply() ? ApplyJournal.read(undo.project(), folder) : Optional.empty();
    if (undo.undoesApply() && apply.isEmpty()) {
      NoFollowDirs.removeTree(folder); // all else was done before a crash
      return;
    }
    List<ApplyStep> applied = apply.map(ApplyJournal::steps).orElse(List.of());
    BitSet undoneNow = new BitSet();
    Set<FilePath> forGit = GitOutcome.writtenBy(undo.folder());
    FingerprintRefresh refresh = new FingerprintRefresh(undo.project());
    try (OpenFolders folders = new OpenFolders()) {
      UndoneChanges changes = new UndoneChanges(undo, folders, batch);
      for (int i = 0, match = 0; i < undo.steps().size(); i++) {
        ApplyStep step = undo.steps().get(i);
        if (step.onlyOpens() || forGit.contains(step.path())) {
          continue;
        }
        String stamp =
            step.getsFolder() ? StatFingerprint.ofFolder(step.afterMode()) : results.get(i);
        if (step.getsFile()
            && !Staging.isOriginal(staged.get(i))
            && step.source().withinAny(undo.stores())) {
          folders.remove(step.source()); // an earlier Berm linked it, so this changes the stamp too
          stamp =
              stampIf(step.path(), Staging.stamp(staged.get(i))).orElse(StatFingerprint.CHANGED);
        }
        while (match < applied.size() && applied.get(match).path().compareTo(step.path()) < 0) {
          match++;
        }
        if (match < applied.size() && applied.get(match).path().equals(step.path())) {
          ApplyStep earlier = applied.get(match);
          undoneNow.set(match);
          if (earlier.hadFile()) {
            refresh.add(step.path(), earlier.fullStamp(), stamp);
          }
          stamp = earlier.forced() ? StatFingerprint.CHANGED : stamp;
        }
        changes.hold(i, step, stamp);
      }
      changes.finish();
    }
    if (apply.isPresent()) {
      refresh.run(folder, batch);
      markUndone(folder, applied, undoneNow, batch);
    }
  }

  private static void markUndone(
      FilePath folder, List<ApplyStep> applied, BitSet now, SyncBatch batch) throws IOException {
    Set<FilePath> undone = undone(folder);
    Set<FilePath> forGit = GitOutcome.writtenBy(folder);
    if (GitOutcome.appliedBy(folder).folders().isEmpty()
        && IntStream.range(0, applied.size())
            .allMatch(i ->
                now.get(i)
                    || forGit.contains(applied.get(i).path())
                    || undone.contains(applied.get(i).path())
                    || ApplyUndoPlan.staysOnUndo(applied.get(i)))) {
      delete(folder, batch);
    } else {
      now.stream().forEach(i -> undone.add(applied.get(i).path()));
      StateFile.write(folder.child("undone.json"), Json.object("paths", undone), batch);
    }
  }
}
