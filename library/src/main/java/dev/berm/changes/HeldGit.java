package dev.berm.changes;

import dev.berm.sys.Flush;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** The held edits to refs and indexes, as changes among the others that are held. */
final class HeldGit {
  /** Git has one of these while a merge or the like waits to be committed on HEAD. */
  private static final List<String> MIDWAY =
      List.of("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD");

  private static final int MAX_KEPT_COMMITS = 1000;

  private final Held held;
  private final GitRecord record;
  private final List<GitPlan> plans = new ArrayList<>();
  private final Set<FilePath> paths = new HashSet<>();

  /** Make this before the layers are read, since it may add to them. */
  HeldGit(Held held) throws IOException {
    this.held = held;
    this.record = GitLaying.intoHeldRepositories(held);
  }

  /** Adds to the layers' changes, which are sorted, and stay so. */
  void addChanges(List<Change> changes) throws IOException {
    List<Change> added = new ArrayList<>();
    Map<FilePath, FilePath> stores = new HashMap<>();
    for (GitEdits edits : record.edits()) {
      FilePath git = edits.folder();
      boolean midway =
          MIDWAY.stream()
              .anyMatch(
                  name -> edits.moves(name) || Selection.at(changes, git.child(name)).isPresent());
      GitPlan plan =
          new GitPlan(
              edits,
              record,
              held.layerOf(git).map(layer -> layer.held(git)).stream().toList(),
              midway);
      plans.add(plan);
      added.addAll(
          plan.changes((_, value) -> RefChanges.version(value, held.folder().child("made"))));
      if (!plan.paths().isEmpty()) {
        stores.put(edits.common(), edits.outermost());
      }
    }
    stores.forEach((common, outermost) ->
        new KeptObjects(KeptObjects.folderOf(held), common)
            .lost(outermost).stream()
                .filter(object -> Selection.at(changes, object.path()).isEmpty())
                .forEach(added::add));
    added.forEach(change -> paths.add(change.path()));
    changes.removeIf(change -> paths.contains(change.path()));
    changes.addAll(added);
    changes.sort(Comparator.comparing(Change::path));
  }

  List<String> notes() {
    return plans.stream()
        .filter(plan -> !plan.follows() && !plan.paths().isEmpty())
        .map(plan ->
            "your branch and staging in "
                + plan.edits().folder()
                + " stay as they are, since you have moved on; the run ended on "
                + plan.edits()
                    .to()
                    .branch()
                    .orElse(plan.edits().to().head())
                    .replaceFirst("^refs/heads/", ""))
        .toList();
  }

  /** Whether a change is one of these, and so is in no layer. */
  boolean has(Change change) {
    return paths.contains(change.path());
  }

  void apply(
      List<Change> all,
      List<Change> chosen,
      Map<FilePath, Stat> found,
      Consumer<List<Change>> transaction) {
    new GitLanding(held, plans, all, chosen)
        .run(found, this::outcome, Set.of(), _ -> false, transaction);
    try {
      if (!record.folders().isEmpty() && GitRecord.of(held).folders().isEmpty()) {
        KeptObjects.drop(held);
      }
    } catch (IOException e) {
      // They go with the held changes.
    }
  }

  private GitOutcome outcome(List<GitWrite> writes, Flush flush) throws IOException {
    for (GitWrite write : writes) {
      GitEdits landed = write.landed();
      new KeptObjects(GitOutcome.objectsForUndo(held), landed.common())
          .addNeeded(landed.reversed(), writes, MAX_KEPT_COMMITS, flush);
    }
    return new GitOutcome(
        GitRecord.of(GitLanding.left(record.edits(), writes)),
        GitRecord.of(writes.stream().map(GitWrite::landed).toList()),
        GitRecord.of(GitLanding.taken(record.edits(), writes)));
  }

  /** What rides along with a folder's changes goes with the last of them. */
  void discard(List<Change> chosen) throws IOException {
    Set<FilePath> dropped =
        chosen.stream().filter(this::has).map(Change::path).collect(Collectors.toSet());
    List<GitWrite> writes =
        plans.stream()
            .filter(plan -> !Collections.disjoint(plan.paths(), dropped))
            .map(plan -> new GitWrite(plan, dropped))
            .toList();
    if (!writes.isEmpty()) {
      GitRecord.of(GitLanding.left(record.edits(), writes)).save(held);
    }
  }
}
