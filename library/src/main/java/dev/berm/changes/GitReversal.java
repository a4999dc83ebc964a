package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.git.GitObjects;
import dev.berm.git.RefUpdate;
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
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The part of an undo that concerns git. It takes refs back as refs and the index entry by entry,
 * restores objects and removes none, and holds what it took so that an apply does it again. A git
 * folder that comes or goes whole, or whose refs are damaged, is undone file by file.
 */
public final class GitReversal {
  private static final int MAX_KEPT_COMMITS = 20_000;

  private final Held held;
  private final List<RefUpdate> updates;
  private final Function<FilePath, Optional<Version>> left;
  private final Optional<FilePath> apply;
  private final Map<FilePath, FilePath> addedObjects = new HashMap<>();
  private final List<GitPlan> plans = new ArrayList<>();
  private List<Change> changes = List.of();

  /**
   * For what a run did in place.
   *
   * @param updates what it did to refs, in order, whether or not that is undone already
   * @param left gives a file of git's as the run left it, if that is known
   */
  public GitReversal(
      Held held, List<RefUpdate> updates, Function<FilePath, Optional<Version>> left) {
    this(held, updates, left, Optional.empty());
  }

  /** For the apply whose journal is in a folder. */
  GitReversal(Held held, FilePath apply) {
    this(held, List.of(), _ -> Optional.empty(), Optional.of(apply));
  }

  private GitReversal(
      Held held,
      List<RefUpdate> updates,
      Function<FilePath, Optional<Version>> left,
      Optional<FilePath> apply) {
    this.held = held;
    this.updates = updates;
    this.left = left;
    this.apply = apply;
  }

  /** Notes an object that stays on the host, and a file that has its content. */
  void noteAdded(FilePath path, FilePath content) {
    addedObjects.put(path, content);
  }

  /**
   * Gives the changes to choose from, sorted. One that stands for a ref has the path that the ref
   * would have if it were loose, and versions that cannot be read.
   *
   * @param fileChanges sorted, each from the host's present version to the one to restore
   * @param found what the host has at their paths
   */
  public List<Change> reconcile(List<Change> fileChanges, Map<FilePath, Stat> found) {
    try {
      List<Change> all = new ArrayList<>();
      GitRecord edits;
      if (apply.isPresent()) {
        all.addAll(fileChanges);
        edits =
            GitRecord.of(
                GitOutcome.landedBy(apply.get()).edits().stream().map(GitEdits::reversed).toList());
        Map<FilePath, FilePath> stores = new HashMap<>();
        edits.edits().forEach(own -> stores.put(own.common(), own.outermost()));
        stores.forEach((common, outermost) ->
            all.addAll(
                new KeptObjects(GitOutcome.objectsKeptBy(apply.get()), common).lost(outermost)));
        all.sort(Comparator.comparing(Change::path));
      } else {
        ReversedGit reversed =
            new ReversedGit(fileChanges, UpdatesInForce.of(updates), left, GitRecord.of(held));
        all.addAll(reversed.files());
        reversed.addedObjects().forEach(path -> noteAdded(path, path));
        edits = reversed.edits();
      }
      List<Change> refs = new ArrayList<>();
      for (GitEdits own : edits.edits()) {
        GitPlan plan = new GitPlan(own, edits, List.of(), false);
        markLost(plan, all);
        plans.add(plan);
        refs.addAll(
            plan.changes((path, value) ->
                new Version(Stat.Kind.FILE, RefChanges.MODE, value.length() + 1, path)));
        plan.hostIndexStat().ifPresent(stat -> found.putIfAbsent(plan.indexPath(), stat));
      }
      all.addAll(refs);
      all.sort(Comparator.comparing(Change::path));
      changes = all;
      return Collections.unmodifiableList(all);
    } catch (IOException e) {
      throw new BermException(
          "compare git's refs with " + held.folder(), e, "check the permissions there");
    }
  }

  /** What the user's gc has pruned since cannot be gone back to. */
  private static void markLost(GitPlan plan, List<Change> files) {
    try (GitObjects objects = ObjectChanges.after(plan.edits().common(), files)) {
      ObjectChanges.missing(plan, _ -> true, objects, files).keySet().forEach(plan::addConflict);
    } catch (IOException e) {
      plan.paths().forEach(plan::addConflict);
    }
  }

  /**
   * Carries out some of the changes that {@link #reconcile} gave, under git's locks.
   *
   * @param found gets what the host has at the paths of the files that store the refs
   * @param transaction is to carry out changes to files, all or none, and to hold them
   */
  public void carryOut(
      List<Change> chosen, Map<FilePath, Stat> found, Consumer<List<Change>> transaction) {
    new GitLanding(held, plans, changes, chosen)
        .run(found, this::outcome, restoredObjects(), this::isHeldAsDeleted, transaction);
  }

  /** Those that come back to a repository that is there. An apply is not to remove them again. */
  private Set<FilePath> restoredObjects() {
    Set<FilePath> paths = new HashSet<>();
    Map<FilePath, Boolean> staying = new HashMap<>();
    for (Change change : changes) {
      if (change.before().isEmpty() && ObjectChanges.isOnlyAdded(change)) {
        FilePath git = ObjectChanges.repositoryOf(change.path(), change.gitFolder().orElseThrow());
        if (staying.computeIfAbsent(git, _ -> Stat.exists(git) && !isHeldAsDeleted(git))) {
          paths.add(change.path());
        }
      }
    }
    return paths;
  }

  private GitOutcome outcome(List<GitWrite> writes, Flush flush) throws IOException {
    List<GitEdits> planned = plans.stream().map(GitPlan::edits).toList();
    List<GitEdits> original =
        apply.map(GitOutcome::takenBy).map(GitRecord::edits).orElse(List.of());
    List<GitEdits> again = new ArrayList<>(GitLanding.taken(original, writes));
    for (GitWrite write : apply.isEmpty() ? writes : List.<GitWrite>of()) {
      GitEdits landed = write.landed();
      Optional<GitEdits.Index> index = landed.index().flatMap(_ -> write.plan().edits().index());
      again.add(landed.with(landed.refs().values(), index).reversed());
    }
    again.removeIf(edits -> isHeldAsDeleted(edits.folder()));
    for (GitEdits edits : again) {
      keepObjects(edits, writes, flush);
    }
    again.addAll(GitRecord.of(held).edits());
    return new GitOutcome(
        GitRecord.of(again),
        GitRecord.of(
            apply.isEmpty()
                ? List.of()
                : GitLanding.left(planned, writes).stream().map(GitEdits::reversed).toList()),
        GitRecord.of(GitLanding.left(original, writes)));
  }

  private void keepObjects(GitEdits edits, List<GitWrite> writes, Flush flush) throws IOException {
    KeptObjects kept = new KeptObjects(KeptObjects.folderOf(held), edits.common());
    for (Map.Entry<FilePath, FilePath> object : addedObjects.entrySet()) {
      kept.add(
          object.getKey(),
          Stat.exists(object.getValue()) ? object.getValue() : object.getKey(),
          flush);
    }
    kept.addNeeded(edits, writes, MAX_KEPT_COMMITS, flush);
  }

  /**
   * Whether a later step, which is undone already, removed a git folder. Redoing that is enough.
   */
  private boolean isHeldAsDeleted(FilePath git) {
    Optional<Layer> layer = held.layerOf(git);
    Optional<FilePath> entry = layer.map(own -> own.nearest(git));
    return entry.isPresent()
        && Stat.of(layer.orElseThrow().held(entry.get()))
            .filter(stat -> stat.kind() != Stat.Kind.FOLDER)
            .isPresent()
        && !new Baseline(held.folder()).isClosed(entry.get());
  }
}
