package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefUpdate;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Tells to which git folder's refs, index or objects each of a run's changes belongs. */
public final class GitChangeClassifier {
  private final Set<FilePath> updated = new TreeSet<>();
  private final Set<FilePath> outermost = new TreeSet<>();
  private final Set<FilePath> addedOrRemoved = new HashSet<>();

  public GitChangeClassifier(List<PathChange> changes, List<RefUpdate> updates) {
    updates.forEach(update -> updated.add(update.gitFolder()));
    for (PathChange change : changes) {
      change.gitFolder().ifPresent(outermost::add);
      if (change.makesFolder() || change.removesFolder()) {
        addedOrRemoved.add(change.path());
      }
    }
  }

  /** The git folder, which may be a submodule's or a linked work tree's. */
  public Optional<FilePath> owner(PathChange change) {
    FilePath path = change.path();
    Optional<FilePath> top =
        change.gitFolder().or(() -> updated.stream().filter(path::within).findFirst());
    if (top.isEmpty() || top.get().equals(path)) {
      return Optional.empty();
    }
    FilePath folder = top.get();
    for (String name : OsText.split(path.relativeTo(folder), '/')) {
      boolean isPart =
          RefFiles.TOPS.contains(name)
              || name.equals(ObjectChanges.FOLDER)
              || GitPathKind.isIndex(name);
      if (isPart
          && (folder.equals(top.get())
              || updated.contains(folder)
              || RefFiles.isGitFolder(folder))) {
        return Optional.of(folder);
      }
      folder = folder.child(name);
    }
    return Optional.empty();
  }

  /** Whether the changes make or remove a folder. */
  public boolean isAddedOrRemoved(FilePath folder) {
    return addedOrRemoved.contains(folder);
  }

  public FilePath outermost(FilePath git) {
    FilePath found = git;
    for (FilePath at = git; !at.isRoot(); at = at.parent()) {
      found = at.name().equals(".git") || outermost.contains(at) ? at : found;
    }
    return found;
  }
}
