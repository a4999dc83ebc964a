package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.workspace.apply.GitApply;
import dev.berm.workspace.apply.GitOutcome;
import dev.berm.workspace.apply.GitPlan;
import dev.berm.workspace.apply.GitWrite;
import dev.berm.workspace.apply.UndoObjects;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Shows, applies and discards held {@link GitEdits} together with the changes in the layers. */
final class HeldGit {
  /** One of these exists while a merge, cherry-pick or revert waits to be committed. */
  private static final List<String> MIDWAY =
      List.of("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD");

  private static final int MAX_KEPT_COMMITS = 1000;

  private final ChangeStore store;
  private final StoredGitEdits record;
  private final List<GitPlan> plans = new ArrayList<>();
  private final Set<FilePath> paths = new HashSet<>();

  /** Construct this before the layers are read, since it may write to them. */
  HeldGit(ChangeStore store) throws IOException {
    this.store = store;
    this.record = GitStateWriter.intoHeldRepositories(store);
  }

  /** Adds the changes to refs, indexes and pruned objects to a sorted list, which stays sorted. */
  void addChanges(List<PathChange> changes) throws IOException {
    List<PathChange> added = new ArrayList<>();
    List<GitEdits> pending = new ArrayList<>();
    for (GitEdits edits : record.edits()) {
      FilePath git = edits.folder();
      boolean midway =
          MIDWAY.stream()
              .anyMatch(name -> edits.moves(name) || ChangeSelection.has(changes, git.child(name)));
      List<FilePath> upper = store.layerOf(git).map(dir -> dir.pathOf(git)).stream().toList();
      GitPlan plan = new GitPlan(edits, record, upper, midway);
      plans.add(plan);
      added.addAll(
          plan.changes((_, value) -> RefChanges.version(value, store.folder().child("made"))));
      if (!plan.paths().isEmpty()) {
        pending.add(edits);
      }
    }
    UndoObjects.lost(UndoObjects.folderOf(store), pending).stream()
        .filter(object -> !ChangeSelection.has(changes, object.path()))
        .forEach(added::add);
    added.forEach(change -> paths.add(change.path()));
    changes.removeIf(change -> paths.contains(change.path()));
    changes.addAll(added);
    changes.sort(PathChange.BY_PATH);
  }

  List<String> notes() {
    return plans.stream()
        .filter(plan -> !plan.indexApplies() && !plan.paths().isEmpty())
        .map(plan ->
            "your branch and staging in "
                + plan.edits().folder()
                + " stay as they are, since you have moved on; the run ended on "
                + plan.edits().to().head().replaceFirst("^ref: (refs/heads/)?", ""))
        .toList();
  }

  /** Whether {@link #addChanges} added a change, which then has no file in a layer. */
  boolean has(PathChange change) {
    return paths.contains(change.path());
  }

  void apply(
      List<PathChange> all,
      List<PathChange> chosen,
      Map<FilePath, Stat> found,
      Consumer<List<PathChange>> transaction) {
    new GitApply(store, plans, all, chosen)
        .run(found, this::outcome, Set.of(), _ -> false, transaction);
    try {
      if (!record.folders().isEmpty() && StoredGitEdits.of(store).folders().isEmpty()) {
        NoFollowDirs.removeTree(UndoObjects.folderOf(store));
      }
    } catch (IOException e) {
      // The objects are removed with the store.
    }
  }

  private GitOutcome outcome(List<GitWrite> writes, SyncBatch batch) throws IOException {
    for (GitWrite write : writes) {
      GitEdits applied = write.applied();
      new UndoObjects(GitOutcome.objectsForUndo(store), applied.common())
          .addNeeded(applied.reversed(), writes, MAX_KEPT_COMMITS, batch);
    }
    return new GitOutcome(
        StoredGitEdits.of(GitApply.remaining(record.edits(), writes)),
        StoredGitEdits.of(writes.stream().map(GitWrite::applied).toList()),
        StoredGitEdits.of(GitApply.consumed(record.edits(), writes)));
  }

  /** A git folder's incidental edits are dropped with the last of its changes. */
  void discard(List<PathChange> chosen) throws IOException {
    Set<FilePath> dropped =
        chosen.stream().filter(this::has).map(PathChange::path).collect(Collectors.toSet());
    List<GitWrite> writes =
        plans.stream()
            .filter(plan -> !Collections.disjoint(plan.paths(), dropped))
            .map(plan -> new GitWrite(plan, dropped))
            .toList();
    if (!writes.isEmpty()) {
      StoredGitEdits.of(GitApply.remaining(record.edits(), writes)).save(store);
    }
  }
}
