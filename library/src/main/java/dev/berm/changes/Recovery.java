package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Consumer;

/** Concludes an apply or an undo that was cut short. */
public final class Recovery {
  private Recovery() {}

  /** It costs two looks at the disk if there is none. */
  public static void run(Project project, Consumer<String> tell) {
    if (Stat.exists(Journal.pending(project))) {
      lock(project, tell).close();
    }
    GitLocks.releaseDead(project);
  }

  /** Whether an apply or an undo is going on or was cut short, given a project's state folder. */
  public static boolean isPendingIn(FilePath projectState) {
    return Stat.exists(projectState.child("pending"));
  }

  /** Waits for a live apply or undo in the project, and concludes a dead one. */
  static Fd lock(Project project, Consumer<String> tell) {
    FilePath pending = Journal.pending(project);
    try {
      ExactFiles.makeFolders(Held.home(project));
      Fd lock = ExactFiles.open(Held.home(project));
      lock.lock();
      try {
        conclude(project, pending, tell);
      } catch (IOException | RuntimeException e) {
        lock.close();
        throw e;
      }
      return lock;
    } catch (IOException e) {
      throw new BermException("conclude the apply in " + pending, e, "check the permissions there");
    }
  }

  /** Removes a journal that was never whole. */
  static void clear(Project project) {
    try {
      Entries.removeTree(Journal.pending(project));
    } catch (IOException e) {
      // The next command tries again, and says why it cannot.
    }
  }

  private static void conclude(Project project, FilePath pending, Consumer<String> tell)
      throws IOException {
    Optional<Journal> journal = Journal.read(project, pending);
    if (journal.isPresent()) {
      boolean done = new Transaction(journal.get(), tell).conclude();
      tell.accept(
          (journal.get().isUndo() ? "an undo" : "an apply")
              + " of run "
              + journal.get().held()
              + " was cut short, and is now "
              + (done ? "finished" : "taken back; the changes are as they were"));
    }
    Entries.removeTree(pending);
  }
}
