package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefUpdate;
import dev.berm.os.SyncBatch;
import dev.berm.workspace.overlay.Baseline;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.GitEdits;
import dev.berm.workspace.overlay.GitPlan;
import dev.berm.workspace.overlay.ObjectChanges;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.RefChanges;
import dev.berm.workspace.overlay.StoredGitEdits;
import dev.berm.workspace.overlay.UndoObjects;
import dev.berm.workspace.overlay.UpperDir;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The part of an undo that concerns git. It reverses refs by value and the index entry by entry,
 * restores objects and removes none, and holds what it reversed so that an apply can redo it. A git
 * folder that is added or removed whole, or whose refs are damaged, is undone file by file.
 */
public final class GitUndo {
  private static final int MAX_KEPT_COMMITS = 20_000;

  private final ChangeStore store;
  private final Map<FilePath, Stat> found;
  private final Optional<FilePath> apply;
  private final Map<FilePath, FilePath> addedObjects = new HashMap<>();
  private final List<GitPlan> plans = new ArrayList<>();
  private List<PathChange> changes = List.of();

  /**
   * @param apply the journal of the apply, if the undo is of one
   * @param found what the host has at each path; this adds the files that store refs and indexes
   */
  GitUndo(ChangeStore store, Optional<FilePath> apply, Map<FilePath, Stat> found) {
    this.store = store;
    this.apply = apply;
    this.found = found;
  }

  /** Notes an object that stays on the host, and a file that has its content. */
  void noteAdded(FilePath path, FilePath content) {
    addedObjects.put(path, content);
  }

  /** Plans the undo of an apply, given its changes to files. */
  void planApply(List<PathChange> files) {
    FilePath journal = apply.orElseThrow();
    List<GitEdits> edits =
        GitOutcome.appliedBy(journal).edits().stream().map(GitEdits::reversed).toList();
    List<PathChange> all = new ArrayList<>(files);
    all.addAll(UndoObjects.lost(GitOutcome.objectsKeptBy(journal), edits));
    all.sort(PathChange.BY_PATH);
    plan(all, StoredGitEdits.of(edits));
  }

  /**
   * Plans the undo of what a run did in place.
   *
   * @param files sorted, each from the host's present version to the one to restore
   * @param updates what the run did to refs, in order, whether or not that is undone already
   * @param left gives a file of git's as the run left it, if that is known
   */
  public void planRun(
      List<PathChange> files,
      List<RefUpdate> updates,
      Function<FilePath, Optional<FileVersion>> left) {
    try {
      GitUndoEdits reversed =
          new GitUndoEdits(files, RefChanges.inForce(updates), left, StoredGitEdits.of(store));
      reversed.addedObjects.forEach(path -> noteAdded(path, path));
      plan(reversed.files, StoredGitEdits.of(reversed.edits));
    } catch (IOException e) {
      throw new BermException(
          "compare git's refs with " + store.folder(), e, "check the permissions there");
    }
  }

  private void plan(List<PathChange> files, StoredGitEdits edits) {
    List<PathChange> all = new ArrayList<>(files);
    for (GitEdits own : edits.edits()) {
      GitPlan plan = new GitPlan(own, edits, List.of(), false);
      markLost(plan, files);
      plans.add(plan);
      all.addAll(
          plan.changes((path, value) ->
              value.map(
                  id -> new FileVersion(Stat.Kind.FILE, RefChanges.MODE, id.length() + 1, path))));
      plan.hostIndexStat().ifPresent(stat -> found.putIfAbsent(plan.indexPath(), stat));
    }
    all.sort(PathChange.BY_PATH);
    changes = Collections.unmodifiableList(all);
  }

  /** Sorted. A ref's change has the path of its loose file, and versions that cannot be read. */
  List<PathChange> changes() {
    return changes;
  }

  /** A change that needs objects which the user's gc has pruned is a conflict. */
  private static void markLost(GitPlan plan, List<PathChange> files) {
    try (GitObjects objects = ObjectChanges.after(plan.edits().common(), files)) {
      ObjectChanges.missing(plan, _ -> true, objects, files).keySet().forEach(plan::addConflict);
    } catch (IOException e) {
      plan.paths().forEach(plan::addConflict);
    }
  }

  /** Under git's locks, hands the files of some changes to a transaction that also holds them. */
  public void carryOut(List<PathChange> chosen, Consumer<List<PathChange>> transaction) {
    new GitApply(store, plans, changes, chosen)
        .run(found, this::outcome, restoredObjects(), this::isHeldAsDeleted, transaction);
  }

  /** The objects that return to an existing repository. A redo must not remove them again. */
  private Set<FilePath> restoredObjects() {
    Set<FilePath> paths = new HashSet<>();
    Map<FilePath, Boolean> staying = new HashMap<>();
    for (PathChange change : changes) {
      if (change.before().isEmpty() && change.isContentAddressed()) {
        FilePath git = ObjectChanges.repositoryOf(change.path(), change.gitFolder().orElseThrow());
        if (staying.computeIfAbsent(git, _ -> Stat.exists(git) && !isHeldAsDeleted(git))) {
          paths.add(change.path());
        }
      }
    }
    return paths;
  }

  private GitOutcome outcome(List<GitWrite> writes, SyncBatch batch) throws IOException {
    List<GitEdits> planned = plans.stream().map(GitPlan::edits).toList();
    List<GitEdits> original = apply.map(GitOutcome::consumedBy).orElse(List.of());
    List<GitEdits> again = new ArrayList<>(GitApply.consumed(original, writes));
    for (GitWrite write : apply.isEmpty() ? writes : List.<GitWrite>of()) {
      GitEdits applied = write.applied();
      Optional<GitEdits.IndexEdit> index =
          applied.index().flatMap(_ -> write.plan().edits().index());
      again.add(applied.with(applied.refs().values(), index).reversed());
    }
    again.removeIf(edits -> isHeldAsDeleted(edits.folder()));
    for (GitEdits edits : again) {
      keepObjects(edits, writes.stream().map(GitWrite::applied).toList(), batch);
    }
    again.addAll(StoredGitEdits.of(store).edits());
    List<GitEdits> left = apply.isEmpty() ? List.of() : GitApply.remaining(planned, writes);
    return new GitOutcome(
        again,
        left.stream().map(GitEdits::reversed).toList(),
        GitApply.remaining(original, writes));
  }

  private void keepObjects(GitEdits edits, List<GitEdits> applied, SyncBatch batch)
      throws IOException {
    UndoObjects kept = new UndoObjects(UndoObjects.folderOf(store), edits.common());
    for (Map.Entry<FilePath, FilePath> object : addedObjects.entrySet()) {
      FilePath content = Stat.exists(object.getValue()) ? object.getValue() : object.getKey();
      kept.add(object.getKey(), content, batch);
    }
    kept.addNeeded(edits, applied, MAX_KEPT_COMMITS, batch);
  }

  /** Whether the held changes remove a git folder, so that a redo needs no edits to it. */
  private boolean isHeldAsDeleted(FilePath git) {
    Optional<UpperDir> layer = store.layerOf(git);
    if (layer.isEmpty()) {
      return false;
    }
    FilePath entry = layer.get().nearest(git);
    return Stat.of(layer.get().pathOf(entry)).filter(stat -> !stat.isFolder()).isPresent()
        && !new Baseline(store.folder()).isResolved(entry);
  }
}
