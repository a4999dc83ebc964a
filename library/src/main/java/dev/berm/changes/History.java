package dev.berm.changes;

import dev.berm.BermException;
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

  /** Notes what a journal did in the records that refer to its paths. This may be repeated. */
  static void update(Journal journal, boolean done) throws IOException {
    if (done && journal.isUndo()) {
      recordUndo(journal);
      return;
    }
    try {
      if (done) {
        Baseline baseline = new Baseline(journal.heldFolder());
        journal.steps().stream()
            .filter(step -> !step.onlyOpens())
            .forEach(step -> baseline.set(step.path(), Stamp.CLOSED));
        baseline.save();
      } else if (journal.has(Journal.STAGED)) {
        Map<String, String> moved = new HashMap<>();
        for (Step step : journal.steps()) {
          stampIf(step.path(), step.stamp())
              .filter(_ -> step.hadFile())
              .ifPresent(now -> moved.put(step.fullStamp(), now));
        }
        restamp(journal.project(), moved);
      }
    } catch (BermException full) {
      // A full disk must not block every command. Without this note, more counts as a conflict.
    }
  }

  /** Ends a journal. That of an apply is kept for undo. */
  static void file(Journal journal, boolean done) throws IOException {
    if (done && !journal.isUndo()) {
      Entries.move(journal.folder(), folder(journal.project(), journal.held(), journal.name()));
    } else {
      ExactFiles.remove(journal.folder().child(Journal.PLAN));
      Entries.removeTree(journal.folder());
    }
  }

  private static Optional<String> stampIf(FilePath path, String contentStamp) {
    return Stat.of(path)
        .filter(stat -> Stamp.ofContent(stat).equals(contentStamp))
        .map(stat -> Stamp.of(Optional.of(stat)));
  }

  /** A file that was moved away and back has a new stamp, which is to be no conflict anywhere. */
  private static void restamp(Project project, Map<String, String> moved) {
    for (String held : moved.isEmpty() ? List.<String>of() : Held.names(project)) {
      Baseline baseline = new Baseline(Held.home(project).child(held));
      if (baseline.replace(moved)) {
        baseline.save();
      }
      for (String name : of(project, held)) {
        Journal apply = Journal.read(project, folder(project, held, name)).orElseThrow();
        List<String> stamps = apply.stamps(Journal.DONE);
        if (stamps.stream().anyMatch(moved::containsKey)) {
          apply.mark(
              Journal.DONE,
              stamps.stream().map(stamp -> moved.getOrDefault(stamp, stamp)).toList());
        }
      }
    }
  }

  /** What is undone is held again, as far as the layers still have it. */
  private static void recordUndo(Journal undo) throws IOException {
    FilePath folder = folder(undo.project(), undo.held(), undo.undoes());
    List<Step> applied = Journal.read(undo.project(), folder).map(Journal::steps).orElse(List.of());
    for (Step step : undo.steps()) {
      if (step.getsFile()) {
        ExactFiles.remove(step.source()); // it is a hard link, so this changes the stamp too
      }
    }
    Map<FilePath, String> stamps = new HashMap<>();
    List<String> staged = undo.stamps(Journal.STAGED);
    for (int i = 0; i < staged.size(); i++) {
      Step step = undo.steps().get(i);
      if (step.getsFile()) {
        stamps.put(step.path(), stampIf(step.path(), staged.get(i)).orElse(Stamp.CHANGED));
      } else if (!step.onlyOpens()) {
        stamps.put(
            step.path(), step.getsFolder() ? Stamp.ofFolder(step.afterMode()) : Stamp.ABSENT);
      }
    }
    Set<FilePath> undone = undone(folder);
    Map<String, String> moved = new HashMap<>();
    Baseline baseline = new Baseline(undo.heldFolder());
    for (Step step : applied) {
      String stamp = stamps.get(step.path());
      if (stamp != null) {
        undone.add(step.path());
        if (step.hadFile()) {
          moved.put(step.fullStamp(), stamp);
        }
        if (baseline.isClosed(step.path())) {
          baseline.set(step.path(), step.forced() ? Stamp.CHANGED : stamp);
        }
      }
    }
    baseline.save();
    restamp(undo.project(), moved);
    if (applied.stream()
        .allMatch(step -> undone.contains(step.path()) || Undoing.passesOver(step))) {
      ExactFiles.remove(folder.child(Journal.PLAN));
      Entries.removeTree(folder);
    } else {
      StateFile.write(folder.child("undone.json"), Json.object("paths", undone));
    }
  }
}
