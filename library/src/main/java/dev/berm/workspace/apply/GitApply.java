package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefStore;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.GitEdits;
import dev.berm.workspace.overlay.GitPlan;
import dev.berm.workspace.overlay.HeldGit;
import dev.berm.workspace.overlay.ObjectChanges;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.StoredGitEdits;
import dev.berm.workspace.overlay.UndoObjects;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Carries out chosen changes, some of which stand for refs and indexes. Under git's locks, those
 * become changes to the files that store them at that moment. All then go into one transaction.
 */
final class GitApply {
  private static final int MAX_KEPT_COMMITS = 1000;

  private final ChangeStore store;
  private final List<GitWrite> writes = new ArrayList<>();
  private final List<PathChange> files = new ArrayList<>();

  /** Gives the records to store, once the writes are prepared. */
  interface Outcome {
    GitOutcome of(List<GitWrite> writes, SyncBatch batch) throws IOException;
  }

  /** {@code all} is sorted. Choosing a ref also chooses its repository's new objects. */
  GitApply(ChangeStore store, List<GitPlan> plans, List<PathChange> all, List<PathChange> chosen) {
    this.store = store;
    Map<FilePath, GitPlan> owners = new HashMap<>();
    plans.forEach(plan -> plan.paths().forEach(path -> owners.put(path, plan)));
    Map<GitPlan, Set<FilePath>> picked = new HashMap<>();
    Set<FilePath> touched = new HashSet<>();
    Set<FilePath> needObjects = new HashSet<>();
    for (PathChange change : chosen) {
      GitPlan plan = owners.get(change.path());
      change.gitFolder().ifPresent(touched::add);
      if (plan == null) {
        files.add(change);
      } else {
        picked.computeIfAbsent(plan, _ -> new HashSet<>()).add(change.path());
        needObjects.add(plan.edits().outermost());
      }
    }
    files.sort(PathChange.BY_PATH);
    if (chosen.size() < all.size()) {
      files.addAll(
          all.stream()
              .filter(change ->
                  change.gitFolder().filter(needObjects::contains).isPresent()
                      && !change.needsConsent()
                      && !change.conflict()
                      && change.isContentAddressed()
                      && !ChangeSelection.has(files, change.path()))
              .toList());
      files.sort(PathChange.BY_PATH);
    }
    for (GitPlan plan : plans) {
      if (picked.containsKey(plan)
          || (plan.paths().isEmpty()
              && (chosen.size() == all.size() || touched.contains(plan.edits().outermost())))) {
        writes.add(new GitWrite(plan, picked.getOrDefault(plan, Set.of())));
      }
    }
  }

  /**
   * Takes git's locks, and hands the sorted changes to files to a transaction.
   *
   * @param found gets what the host has at the files that store the refs
   * @param unheld more paths of which an undo is to hold nothing
   * @param heldAsFiles tells the git folders whose writes an undo must hold like any others
   */
  void run(
      Map<FilePath, Stat> found,
      Outcome outcome,
      Set<FilePath> unheld,
      Predicate<FilePath> heldAsFiles,
      Consumer<List<PathChange>> transaction) {
    FilePath scratch = store.folder().child("git-drafts");
    try (GitLocks locks =
        writes.isEmpty() && unheld.isEmpty() ? null : GitLocks.await(store.project())) {
      if (locks == null) {
        ApplyRecovery.run(store.project(), _ -> {});
      }
      GitOutcome.clear(store);
      if (locks != null) {
        Map<FilePath, Set<String>> names = new TreeMap<>();
        for (GitWrite write : writes) {
          requireRepository(write.plan().edits().folder());
          names.put(write.plan().edits().folder(), write.locks());
        }
        names.values().removeIf(Set::isEmpty);
        locks.take(names);
        Set<FilePath> written = prepare(heldAsFiles, scratch);
        written.addAll(unheld);
        SyncBatch batch = new SyncBatch();
        outcome.of(writes, batch).prepare(store, written, batch);
        writes.forEach(write -> write.addTo(files, found));
        files.sort(PathChange.BY_PATH);
      }
      transaction.accept(files);
    } catch (IOException e) {
      throw new BermException(
          "get git's refs and index ready",
          e,
          "nothing was changed, so mend that or make room, and try again");
    } finally {
      NoFollowDirs.tryRemoveTree(scratch);
    }
  }

  /** Applies the chosen of all held changes, and keeps the objects that an undo would need. */
  static void applyHeld(
      HeldGit held,
      List<PathChange> all,
      List<PathChange> chosen,
      Map<FilePath, Stat> found,
      Consumer<List<PathChange>> transaction) {
    ChangeStore store = held.store();
    List<GitEdits> edits = held.plans().stream().map(GitPlan::edits).toList();
    Outcome outcome =
        (writes, batch) -> {
          List<GitEdits> applied = writes.stream().map(GitWrite::applied).toList();
          for (GitEdits own : applied) {
            new UndoObjects(GitOutcome.objectsForUndo(store), own.common())
                .addNeeded(own.reversed(), applied, MAX_KEPT_COMMITS, batch);
          }
          return new GitOutcome(remaining(edits, writes), applied, consumed(edits, writes));
        };
    new GitApply(store, held.plans(), all, chosen)
        .run(found, outcome, Set.of(), _ -> false, transaction);
    try {
      if (!edits.isEmpty() && StoredGitEdits.of(store).folders().isEmpty()) {
        NoFollowDirs.removeTree(UndoObjects.folderOf(store));
      }
    } catch (IOException e) {
      // The objects are removed with the store.
    }
  }

  private static void requireRepository(FilePath git) {
    try {
      var _ = RefStore.of(git);
    } catch (IOException e) {
      throw new BermException(
          "change the refs in " + git,
          e,
          "nothing was changed; mend that repository, or name other paths");
    }
  }

  /** Returns the files that only carry the edits out, which an undo must not treat as files. */
  private Set<FilePath> prepare(Predicate<FilePath> heldAsFiles, FilePath scratch)
      throws IOException {
    Set<FilePath> written = new HashSet<>();
    for (GitWrite write : writes) {
      GitEdits edits = write.plan().edits();
      try (GitObjects objects = ObjectChanges.after(edits.common(), files)) {
        Map.Entry<FilePath, String> lack =
            ObjectChanges.missing(write.plan(), write::consumes, objects, files).firstEntry();
        if (lack != null) {
          throw new BermException(
              1,
              "nothing was changed: %s needs the object %s, which the repository no longer has; fetch it again, or name other paths"
                  .formatted(lack.getKey(), lack.getValue()));
        }
        write.prepare(objects, scratch);
      }
      if (!heldAsFiles.test(edits.folder())) {
        written.addAll(write.paths());
      }
    }
    return written;
  }

  /** What is left of some edits after the writes. */
  static List<GitEdits> remaining(Collection<GitEdits> edits, List<GitWrite> writes) {
    return edits.stream().map(own -> own.at(consumed(own, writes).negate())).toList();
  }

  /** What the writes use up of some edits. */
  static List<GitEdits> consumed(Collection<GitEdits> edits, List<GitWrite> writes) {
    return edits.stream().map(own -> own.at(consumed(own, writes))).toList();
  }

  private static Predicate<FilePath> consumed(GitEdits edits, List<GitWrite> writes) {
    for (GitWrite write : writes) {
      if (write.plan().edits().folder().equals(edits.folder())) {
        return write::consumes;
      }
    }
    return _ -> false;
  }
}
