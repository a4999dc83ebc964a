package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Shows and discards held {@link GitEdits} together with the changes in the layers. */
public final class HeldGit {
  /** One of these exists while a merge, cherry-pick or revert waits to be committed. */
  private static final List<String> MIDWAY =
      List.of("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD");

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

  public ChangeStore store() {
    return store;
  }

  /** One for each git folder that has held edits. */
  public List<GitPlan> plans() {
    return plans;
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

  /** A git folder's incidental edits are dropped with the last of its changes. */
  void discard(List<PathChange> chosen) throws IOException {
    Set<FilePath> dropped =
        chosen.stream().filter(this::has).map(PathChange::path).collect(Collectors.toSet());
    if (plans.stream().allMatch(plan -> Collections.disjoint(plan.paths(), dropped))) {
      return;
    }
    List<GitEdits> left = new ArrayList<>();
    for (GitPlan plan : plans) {
      if (Collections.disjoint(plan.paths(), dropped)) {
        left.add(plan.edits());
      } else if (!dropped.containsAll(plan.paths())) {
        left.add(plan.edits().at(path -> !dropped.contains(path)));
      }
    }
    StoredGitEdits.of(left).save(store);
  }
}
