package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.IndexMerge;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.ReflogEdit;
import dev.berm.os.FileContents;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Compares the edits to one git folder with the user's repository as it is now.
 *
 * <p>A ref conflicts only if the host has moved that very ref. Reflogs and the stash are merged,
 * and the index is merged entry by entry. If the user has committed or switched since, their HEAD
 * and index stay, since the run staged against another commit.
 */
public final class GitPlan {
  /** Refs that only a reftable holds as such, and that are not worth a conflict. */
  private static final Set<String> SCRATCH = Set.of("ORIG_HEAD", "AUTO_MERGE");

  private final GitEdits edits;
  private final List<FilePath> sharedIndexes;
  private final NavigableMap<FilePath, RefEdit> moves = new TreeMap<>();
  private final List<RefEdit> incidentalEdits = new ArrayList<>();
  private final Set<FilePath> conflicts = new HashSet<>();
  private final Optional<Stat> hostIndex;
  private boolean indexApplies = true;
  private boolean changesIndex;

  /** Present if the index is to be written anew, as when the host has staged something too. */
  private Optional<IndexMerge> merged = Optional.empty();

  /** Turns a ref's value into a version of its loose file, for showing. */
  public interface Values<E extends Exception> {
    Optional<FileVersion> of(FilePath path, Optional<String> value) throws E;
  }

  /**
   * Compares one folder's edits with the host.
   *
   * @param all these edits and those that go with them, for a linked work tree's branches
   * @param sharedIndexes more folders in which the second half of a split index may be
   * @param midway whether a merge or the like goes with the edits, and needs their HEAD
   */
  public GitPlan(GitEdits edits, StoredGitEdits all, List<FilePath> sharedIndexes, boolean midway) {
    this.edits = edits;
    this.sharedIndexes = sharedIndexes;
    this.hostIndex = Stat.of(indexPath());
    try {
      RefStore host = RefStore.of(edits.folder());
      RefStore common = edits.common().equals(edits.folder()) ? host : RefStore.of(edits.common());
      for (RefEdit edit : edits.refs().values()) {
        compare(edit, host);
      }
      GitEdits branches = all.folders().getOrDefault(edits.common(), edits);
      compareCheckouts(common, GitEdits.Checkout.of(host, common), branches, midway);
      if (indexApplies && edits.index().isPresent()) {
        compareIndex(edits.index().get());
      }
    } catch (IOException e) { // The repository is gone or damaged, as an attempt to write will say.
      edits.refs().values().stream()
          .filter(RefEdit::moves)
          .forEach(edit -> moves.put(pathOf(edit.name()), edit));
      changesIndex = edits.index().isPresent();
      conflicts.addAll(paths());
    }
  }

  static boolean isScratch(String ref) {
    return SCRATCH.contains(ref);
  }

  private void compare(RefEdit edit, RefStore host) throws IOException {
    String name = edit.name();
    Optional<String> now = host.value(name);
    RefEdit actual = new RefEdit(name, now, edit.moves() ? edit.after() : now, edit.log());
    if (name.equals(RefFiles.STASH) && !edit.log().isEmpty() && now.equals(top(host.log(name)))) {
      List<String> present = host.log(name);
      List<String> both = ReflogEdit.asStash(edit.log().applyTo(present));
      if (!both.equals(ReflogEdit.asStash(present))) {
        moves.put(
            pathOf(name), new RefEdit(name, now, top(both), ReflogEdit.between(present, both)));
      }
    } else if (isScratch(name)) {
      if (now.equals(edit.before())) {
        incidentalEdits.add(actual);
      }
    } else if (actual.moves()) {
      moves.put(pathOf(name), actual);
      if (!now.equals(edit.before())
          || !host.deletionsFor(edit).stream().map(RefEdit::name).allMatch(edits::moves)) {
        conflicts.add(pathOf(name));
      }
    } else if (now.isPresent()) {
      incidentalEdits.add(actual);
    }
  }

  private static Optional<String> top(List<String> stash) {
    return ReflogEdit.asStash(stash).reversed().stream().findFirst().map(ReflogEdit::newId);
  }

  private void compareCheckouts(
      RefStore common, GitEdits.Checkout host, GitEdits branches, boolean midway) {
    GitEdits.Checkout to = edits.to();
    FilePath head = pathOf(RefFiles.HEAD);
    boolean movedOn =
        !host.equals(edits.from())
            || (to.branch().filter(name -> !branches.moves(name)).isPresent()
                && !GitEdits.Checkout.of(to.head(), common::value).equals(to));
    Optional<String> moving = host.branch().filter(branches::moves);
    if (moves.containsKey(head) && movedOn) {
      // HEAD cannot just be left out if it is detached, since no other ref reaches its commits.
      if (to.branch().isEmpty() || moving.isPresent() || midway) {
        if (moving.isEmpty() || !host.head().equals(edits.from().head())) {
          conflicts.add(head);
        }
      } else {
        moves.remove(head);
        conflicts.remove(head);
      }
    }
    if (!moves.containsKey(head) && !host.head().equals(to.head())) {
      indexApplies = edits.from().equals(to);
      incidentalEdits.removeIf(edit -> edit.name().equals(RefFiles.HEAD));
      // Git does not move a branch under a work tree that has it checked out either.
      moving.map(this::pathOf).filter(moves::containsKey).ifPresent(conflicts::add);
    }
  }

  private void compareIndex(GitEdits.IndexEdit index) {
    Optional<FilePath> host = hostIndex();
    if (same(index.before(), host)) {
      changesIndex = !same(index.after(), host);
      return;
    }
    Optional<IndexMerge> merge = merge(index.before(), index.after(), host);
    changesIndex = merge.map(IndexMerge::changesHost).orElse(true);
    merged = merge.filter(IndexMerge::hostChanged);
    if (merge.map(IndexMerge::isConflict).orElse(true)) {
      conflicts.add(indexPath());
    }
  }

  private static boolean same(Optional<FilePath> first, Optional<FilePath> second) {
    return first.equals(second)
        || (first.isPresent()
            && second.isPresent()
            && FileContents.equal(first.get(), second.get()));
  }

  private Optional<IndexMerge> merge(
      Optional<FilePath> base, Optional<FilePath> own, Optional<FilePath> host) {
    return IndexMerge.of(edits.folder(), sharedIndexes, base, own, host);
  }

  public GitEdits edits() {
    return edits;
  }

  /** Whether the index of the edits fits what the host has checked out after them. */
  boolean indexApplies() {
    return indexApplies;
  }

  public FilePath pathOf(String ref) {
    return edits.folder().resolve(ref);
  }

  public FilePath indexPath() {
    return edits.folder().child(GitEdits.INDEX);
  }

  public Optional<FilePath> hostIndex() {
    return hostIndex.map(_ -> indexPath());
  }

  /** What the host had at the index's path when it was compared. */
  public Optional<Stat> hostIndexStat() {
    return hostIndex;
  }

  /** The paths of the changes that there are to choose from. */
  public Set<FilePath> paths() {
    Set<FilePath> paths = new HashSet<>(moves.keySet());
    if (changesIndex) {
      paths.add(indexPath());
    }
    return paths;
  }

  /** Each goes from the host's present value. */
  public NavigableMap<FilePath, RefEdit> moves() {
    return moves;
  }

  /** Edits to reflogs and scratch refs, which are not listed, and go with the last change. */
  public List<RefEdit> incidentalEdits() {
    return incidentalEdits;
  }

  boolean changesIndex() {
    return changesIndex;
  }

  public boolean isConflict(FilePath path) {
    return conflicts.contains(path);
  }

  public void addConflict(FilePath path) {
    conflicts.add(path);
  }

  /** What the edits bring into the host's index, unless one of the versions cannot be read. */
  Optional<IndexMerge> indexMerge() {
    return merged.or(() -> merge(hostIndex(), edits.index().orElseThrow().after(), hostIndex()));
  }

  /** Has the index rewritten without its cache tree if a gc has pruned one of those trees. */
  public void dropStaleCache(GitObjects objects) {
    Optional<FilePath> own = edits.index().orElseThrow().after();
    if (merged.isEmpty()
        && own.isPresent()
        && GitIndex.needsMissingTree(own.get(), edits.folder(), objects)) {
      merged = indexMerge();
    }
  }

  /** The file that is to be the host's index, which is written to a draft if it is a new one. */
  public Optional<FilePath> newIndex(FilePath draft) throws IOException {
    if (merged.isEmpty()) {
      return edits.index().orElseThrow().after();
    }
    IndexMerge merge = merged.get();
    NoFollowFiles.replace(
        draft,
        file -> {
          merge.writeTo(file);
          // Keep the mtime, by which git tells the "racily clean" entries that it must recheck.
          FileContents.setModeAndTime(file, 0600, hostIndex.map(Stat::modified).orElse(0L));
        });
    return Optional.of(draft);
  }

  /** A change for each ref that moves, at the path of its loose file, and one for the index. */
  public <E extends Exception> List<PathChange> changes(Values<E> values) throws E {
    List<PathChange> changes = new ArrayList<>();
    for (Map.Entry<FilePath, RefEdit> move : moves.entrySet()) {
      FilePath path = move.getKey();
      RefEdit edit = move.getValue();
      changes.add(change(path, values.of(path, edit.before()), values.of(path, edit.after())));
    }
    if (changesIndex) {
      Optional<FileVersion> before = hostIndex.map(stat -> FileVersion.of(indexPath(), stat));
      int mode = before.map(FileVersion::mode).orElse(RefChanges.MODE);
      Optional<FilePath> after = edits.index().flatMap(GitEdits.IndexEdit::after);
      changes.add(change(indexPath(), before, after.map(file -> FileVersion.ofFile(file, mode))));
    }
    return changes;
  }

  private PathChange change(
      FilePath path, Optional<FileVersion> before, Optional<FileVersion> after) {
    return PathChange.inGit(edits.outermost(), path, before, after).withConflict(isConflict(path));
  }
}
