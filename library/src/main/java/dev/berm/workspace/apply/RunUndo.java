package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.UpperDir;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Takes back what a run did in place, and holds it, so that an apply does it again. */
public final class RunUndo {
  private RunUndo() {}

  /**
   * Carries out the changes, all or none.
   *
   * @param store from {@link ChangeStore#forUndone}
   * @param roots the folders and files that the run could write, which hold every change
   * @param changes from the host's present version to the one to restore. A source that is the path
   *     itself changes only its mode. Name the git folder of git's own files, so that a later "git
   *     status" makes no conflict.
   * @param found what the host had at each path when the changes were worked out
   * @param stores a source within one of these is moved, and any other is copied
   */
  public static void run(
      ChangeStore store,
      List<FilePath> roots,
      List<PathChange> changes,
      Map<FilePath, Stat> found,
      List<FilePath> stores,
      Diagnostics diagnostics) {
    for (PathChange change : changes) {
      if (!change.path().withinAny(roots)) {
        throw new IllegalArgumentException(change.path() + " lies in none of " + roots);
      }
    }
    if (!changes.isEmpty()) {
      store.requireIntact();
      List<ApplyStep> steps = new PlannedSteps(changes, found);
      new Transaction(ApplyJournal.of(store, store.name(), roots, stores, steps), diagnostics)
          .run();
    }
  }

  /**
   * For a path of the host, the files and links in a run's undone changes that keep a version of
   * it. The function is valid until those changes are next applied, undone or discarded.
   */
  public static Function<FilePath, List<FilePath>> versions(Project project, String run) {
    String name = ChangeStore.undoneName(run);
    List<UpperDir> layers = ChangeStore.layers(project, name);
    List<ApplyJournal> journals = new ArrayList<>();
    for (String kind : List.of(ApplyFolders.APPLIED, ApplyHistory.TAKEN)) {
      FilePath home = ChangeStore.folderOf(project, name).child(kind);
      for (FilePath child : NoFollowDirs.children(home)) {
        try {
          ApplyJournal.read(project, child).ifPresent(journals::add);
        } catch (BermException damaged) {
          // It offers no version, and the others still do.
        }
      }
    }
    return path -> {
      List<FilePath> files = new ArrayList<>();
      for (UpperDir dir : layers) {
        if (path.within(dir.root())
            && hasContent(dir.pathOf(path))
            && !NoFollowFiles.mayPassLink(dir.pathOf(path).parent())) {
          files.add(dir.pathOf(path));
        }
      }
      for (ApplyJournal journal : journals) {
        int step = journal.find(path);
        if (step >= 0 && hasContent(journal.old(step))) {
          files.add(journal.old(step));
        }
      }
      return files;
    };
  }

  private static boolean hasContent(FilePath file) {
    return Stat.of(file).filter(stat -> stat.isFile() || stat.kind() == Stat.Kind.LINK).isPresent();
  }
}
