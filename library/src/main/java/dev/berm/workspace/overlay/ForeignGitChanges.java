package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.RefFiles;
import dev.berm.git.worktree.RefOwners;
import dev.berm.git.worktree.SharedGitFolder;
import dev.berm.git.worktree.SharedGitFolder.Kind;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/** Leaves out of a run's held changes those that the write gate refuses in a shared git folder. */
final class ForeignGitChanges {
  private ForeignGitChanges() {}

  /** Returns the outermost paths that it has removed from the list. */
  static List<FilePath> remove(HeldGit git, List<PathChange> changes) throws IOException {
    ChangeStore store = git.store();
    Optional<SharedGitFolder> folder =
        ChangeStoreLookup.isOfUndo(store.name())
            ? Optional.empty()
            : SharedGitFolder.of(store.project());
    NavigableSet<FilePath> foreign = new TreeSet<>();
    for (PathChange change : folder.isEmpty() ? List.<PathChange>of() : changes) {
      if (!isOwn(folder.get(), change) || dropsOthersStash(folder.get(), git, change.path())) {
        foreign.add(change.path());
      }
    }
    changes.removeIf(change ->
        foreign.contains(change.path())
            || (change.removesFolder() && change.path().containsAny(foreign)));
    return FilePath.outermost(foreign);
  }

  /** However a ref is stored, its change is listed at the path of its loose file. */
  private static boolean isOwn(SharedGitFolder folder, PathChange change) throws IOException {
    Kind kind = folder.kind(change.path());
    if (change.path().equals(folder.path().child("config"))) {
      return folder
          .owners()
          .forbiddenKey(settings(change.before()), settings(change.after()))
          .isEmpty();
    }
    if (kind == Kind.FREE || (change.makesFolder() && change.before().isEmpty())) {
      return true;
    }
    if (kind != Kind.LOOSE_REF) {
      return false;
    }
    String ref = change.path().relativeTo(folder.path());
    RefOwners owners = folder.owners();
    return owners.mayChange(ref, value(change.before()), owners.packed())
        && value(change.after())
            .flatMap(RefFiles::target)
            .map(to -> owners.mayPoint(ref, to))
            .orElse(true);
  }

  private static boolean dropsOthersStash(SharedGitFolder folder, HeldGit git, FilePath path) {
    return path.name().equals("stash")
        && git.plans().stream()
            .map(plan -> plan.moves().get(path))
            .filter(edit -> edit != null && edit.name().equals(RefFiles.STASH))
            .anyMatch(edit ->
                !folder.owners().keepsOthersStash(edit.log().removed(), edit.log().added()));
  }

  private static Map<String, List<String>> settings(Optional<FileVersion> config) {
    return ConfigParser.values(FileVersion.text(config));
  }

  private static Optional<String> value(Optional<FileVersion> version) {
    return version.map(file -> RefFiles.value(file.content()).orElse(""));
  }
}
