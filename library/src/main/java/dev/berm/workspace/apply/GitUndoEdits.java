package dev.berm.workspace.apply;

import dev.berm.core.os.FilePath;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefUpdate;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.GitChangeClassifier;
import dev.berm.workspace.overlay.GitEdits;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.StoredGitEdits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Sorts the changes that would take a run back into edits to git folders and changes to files. */
final class GitUndoEdits {
  private final Function<FilePath, Optional<FileVersion>> left;
  private final StoredGitEdits held;
  private final GitChangeClassifier parts;
  private final Map<FilePath, List<RefUpdate>> updates = new HashMap<>();
  private final NavigableMap<FilePath, List<PathChange>> byFolder = new TreeMap<>();
  private final Map<FilePath, RefUndoEdits> refs = new HashMap<>();
  final List<GitEdits> edits = new ArrayList<>();

  /** Sorted by path. */
  final List<PathChange> files = new ArrayList<>();

  /** What the run added to folders of objects, which stays. */
  final List<FilePath> addedObjects = new ArrayList<>();

  /** {@code held} has the edits that earlier undos of the run took back. */
  GitUndoEdits(
      List<PathChange> changes,
      List<RefUpdate> inForce,
      Function<FilePath, Optional<FileVersion>> left,
      StoredGitEdits held)
      throws IOException {
    this.left = left;
    this.held = held;
    this.parts = new GitChangeClassifier(changes, inForce);
    for (RefUpdate update : inForce) {
      updates.computeIfAbsent(update.gitFolder(), _ -> new ArrayList<>()).add(update);
      byFolder.putIfAbsent(update.gitFolder(), new ArrayList<>());
    }
    for (PathChange change : changes) {
      Optional<FilePath> git = parts.owner(change);
      if (git.isPresent()) {
        byFolder.computeIfAbsent(git.get(), _ -> new ArrayList<>()).add(change);
      } else if (!change.conflict() || change.gitKind() != GitPathKind.SCRATCH) {
        files.add(change);
      } else if (parts.isAddedOrRemoved(change.path().parent()) && change.after().isEmpty()) {
        files.add(change.withConflict(false));
      }
    }
    for (FilePath git : List.copyOf(byFolder.keySet())) {
      byFolder.putIfAbsent(RefFiles.commonFolder(git), List.of());
    }
    for (Map.Entry<FilePath, List<PathChange>> folder : byFolder.entrySet()) {
      sort(folder.getKey(), folder.getValue());
    }
    files.sort(PathChange.BY_PATH);
  }

  private void sort(FilePath git, List<PathChange> changes) throws IOException {
    Optional<RefUndoEdits> own =
        parts.isAddedOrRemoved(git) ? Optional.empty() : readRefs(git, changes);
    RefUndoEdits common = refs.get(RefFiles.commonFolder(git));
    Optional<GitEdits.IndexEdit> index = Optional.empty();
    boolean onlyRepacked = parts.isAddedOrRemoved(git) && hasRefsAsLeft(git);
    for (PathChange change : changes) {
      String name = change.path().relativeTo(git);
      boolean isObject = GitPath.in(git, change.path()).isContentAddressed();
      if (parts.isAddedOrRemoved(git)) {
        boolean harmless =
            onlyRepacked && change.after().isEmpty() && (isObject || RefFiles.isStorage(name));
        files.add(harmless ? change.withConflict(false) : change);
      } else if (isObject) {
        addObject(change);
      } else if (own.isEmpty() || common == null) {
        files.add(change);
      } else if (name.equals(GitEdits.INDEX)) {
        index = index(git, change);
      } else if (!RefFiles.isStorage(name) && !change.conflict()) {
        files.add(change);
      }
    }
    if (own.isPresent() && common != null) {
      GitEdits.Checkout from = own.get().from(common);
      GitEdits.Checkout to = own.get().to(common);
      GitEdits none = new GitEdits(git, parts.outermost(git), from, to, new TreeMap<>(), index);
      edits.add(none.with(own.get().edits(), index));
    }
  }

  private Optional<RefUndoEdits> readRefs(FilePath git, List<PathChange> changes) {
    List<PathChange> storage =
        changes.stream()
            .filter(change -> RefFiles.isStorage(change.path().relativeTo(git)))
            .toList();
    try {
      refs.put(git, new RefUndoEdits(git, updates.getOrDefault(git, List.of()), storage, left));
    } catch (IOException e) {
      // The refs are damaged, so they are restored as files.
    }
    return Optional.ofNullable(refs.get(git));
  }

  /** Whether the run gave each of the host's refs its value, so that none is the user's. */
  private boolean hasRefsAsLeft(FilePath git) {
    Map<String, Optional<String>> asLeft = new HashMap<>();
    for (RefUpdate update : updates.getOrDefault(git, List.of())) {
      asLeft.put(update.name(), update.after());
    }
    RefStore host = RefStore.ifReadable(git).orElse(null);
    return host != null
        && host.values().keySet().stream()
            .allMatch(name -> host.value(name).equals(asLeft.get(name)));
  }

  private void addObject(PathChange change) {
    Optional<FileVersion> earlier = change.after();
    if (earlier.isEmpty()) {
      addedObjects.add(change.path());
    } else if (change.before().isPresent()
        ? !change.conflict()
        : earlier.get().isFolder() || !earlier.get().content().equals(change.path())) {
      files.add(change.withConflict(false));
    }
  }

  /** After an earlier undo, the index that this one starts from is the one that was restored. */
  private Optional<GitEdits.IndexEdit> index(FilePath git, PathChange change) {
    FilePath path = change.path();
    Optional<FilePath> target = change.after().map(FileVersion::content);
    Optional<FilePath> host = change.before().map(FileVersion::content);
    Optional<GitEdits.IndexEdit> undone =
        Optional.ofNullable(held.folders().get(git)).flatMap(GitEdits::index);
    Optional<FilePath> base =
        !change.conflict()
            ? host
            : undone.isPresent()
                ? undone.get().before()
                : left.apply(path).map(FileVersion::content);
    boolean plain =
        Stream.of(change.before(), change.after())
            .flatMap(Optional::stream)
            .allMatch(FileVersion::isFile);
    if (!plain
        || target.equals(Optional.of(path))
        || (change.conflict() && base.isEmpty() && undone.isEmpty())) {
      files.add(change);
      return Optional.empty();
    }
    return Optional.of(new GitEdits.IndexEdit(base, target));
  }
}
