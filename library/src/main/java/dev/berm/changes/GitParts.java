package dev.berm.changes;

import dev.berm.git.GitFile;
import dev.berm.git.RefFiles;
import dev.berm.git.RefUpdate;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Tells to which git folder's refs, index or objects each of a run's changes belongs. */
final class GitParts {
  private final Set<FilePath> updated = new TreeSet<>();
  private final Set<FilePath> outermost = new TreeSet<>();
  private final Set<FilePath> passing = new HashSet<>();

  GitParts(List<Change> changes, List<RefUpdate> updates) {
    updates.forEach(update -> updated.add(update.gitFolder()));
    for (Change change : changes) {
      change.gitFolder().ifPresent(outermost::add);
      if (Version.isFolder(change.before()) != Version.isFolder(change.after())) {
        passing.add(change.path());
      }
    }
  }

  /** The git folder, which may be a submodule's or a linked work tree's. */
  Optional<FilePath> owner(Change change) {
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
              || GitFile.of(List.of(name)) == GitFile.INDEX;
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
  boolean comesOrGoes(FilePath folder) {
    return passing.contains(folder);
  }

  FilePath outermost(FilePath git) {
    FilePath found = git;
    for (FilePath at = git; !at.isRoot(); at = at.parent()) {
      found = at.name().equals(".git") || outermost.contains(at) ? at : found;
    }
    return found;
  }
}
