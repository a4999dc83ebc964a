package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeStore;
import java.io.IOException;
import java.util.Optional;

/** Finishes or rolls back an apply or an undo that was killed. */
public final class ApplyRecovery {
  private ApplyRecovery() {}

  /** It costs two statx calls if there is none. */
  public static void run(Project project, Diagnostics diagnostics) {
    if (ApplyFolders.isPendingIn(project.state())) {
      lock(project, diagnostics).close();
    }
    GitLocks.releaseDead(project);
  }

  /** Takes the project's apply lock, and first recovers from any transaction that was killed. */
  static Fd lock(Project project, Diagnostics diagnostics) {
    FilePath pending = ApplyFolders.pending(project.state());
    try {
      Fd lock = FolderLock.await(ChangeStore.home(project));
      try {
        conclude(project, pending, diagnostics);
      } catch (IOException | RuntimeException e) {
        lock.close();
        throw e;
      }
      return lock;
    } catch (IOException e) {
      throw new BermException("conclude the apply in " + pending, e, "check the permissions there");
    }
  }

  private static void conclude(Project project, FilePath pending, Diagnostics diagnostics)
      throws IOException {
    Optional<ApplyJournal> journal = ApplyJournal.read(project, pending);
    if (journal.isPresent()) {
      boolean done = new Transaction(journal.get(), diagnostics).conclude();
      String action = journal.get().isUndo() ? "an undo" : "an apply";
      String outcome = done ? "finished" : "taken back; the changes are as they were";
      diagnostics.report(
          "%s of run %s was cut short, and is now %s"
              .formatted(action, journal.get().held(), outcome));
    }
    NoFollowDirs.removeTree(pending);
  }
}
