package dev.berm.changes;

import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The finished applies of one run's held changes, with the versions that they replaced. */
public final class History {
  static final String FOLDER = "applied";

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

  /** Notes in the held changes what a journal did, and ends it. This may be repeated. */
  static void record(Journal journal, boolean done) throws IOException {
    if (done && journal.isUndo()) {
      recordUndo(journal);
    } else if (done) {
      Baseline baseline = new Baseline(journal.heldFolder());
      journal.steps().stream()
          .filter(step -> !step.onlyOpens())
          .forEach(step -> baseline.set(step.path(), Stamp.CLOSED));
      baseline.save();
      FilePath kept = folder(journal.project(), journal.held(), journal.name());
      ExactFiles.makeFolders(kept.parent());
      Entries.move(journal.folder(), kept);
      return;
    } else if (!journal.isUndo() && journal.has(Journal.STAGED)) {
      ExactFiles.remove(journal.folder().child(Journal.STAGED)); // which also makes room
      restamp(journal);
    }
    ExactFiles.remove(journal.folder().child(Journal.PLAN));
    Entries.removeTree(journal.folder());
  }

  /** Moving a file away and back changed its stamp, which is no conflict. */
  private static void restamp(Journal journal) {
    Baseline baseline = new Baseline(journal.heldFolder());
    for (Step step : journal.steps()) {
      Optional<Stat> now = Stat.of(step.path());
      if (step.hadFile()
          && !step.forced()
          && now.map(Stamp::ofContent).equals(Optional.of(step.stamp()))) {
        baseline.set(step.path(), Stamp.of(now));
      }
    }
    baseline.save();
  }

  /** What is undone is held again, as far as the layers still have it. */
  private static void recordUndo(Journal undo) throws IOException {
    FilePath folder = folder(undo.project(), undo.held(), undo.undoes());
    Optional<Journal> apply = Journal.read(undo.project(), folder);
    if (apply.isEmpty()) {
      return;
    }
    Set<FilePath> undone = undone(folder);
    Map<FilePath, String> stamps = new HashMap<>();
    List<String> after = undo.stamps(Journal.DONE);
    for (int i = 0; i < after.size(); i++) {
      Step step = undo.steps().get(i);
      if (!step.onlyOpens()) {
        stamps.put(
            step.path(), step.getsFolder() ? Stamp.ofFolder(step.afterMode()) : after.get(i));
      }
    }
    Baseline baseline = new Baseline(undo.heldFolder());
    for (Step step : apply.get().steps()) {
      String stamp = stamps.get(step.path());
      if (stamp != null) {
        undone.add(step.path());
        if (baseline.isClosed(step.path())) {
          baseline.set(step.path(), step.forced() ? Stamp.CHANGED : stamp);
        }
      }
    }
    baseline.save();
    if (apply.get().steps().stream()
        .allMatch(step -> undone.contains(step.path()) || Undoing.passesOver(step))) {
      ExactFiles.remove(folder.child(Journal.PLAN));
      Entries.removeTree(folder);
    } else {
      StateFile.write(folder.child("undone.json"), Json.object("paths", undone));
    }
  }
}
