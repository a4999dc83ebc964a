package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.git.worktree.WorkTreeRemoval;
import dev.berm.policy.files.FilePolicy;
import dev.berm.session.CrashRecovery;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.WorkTreeFolder;
import dev.berm.state.WorkTreeLock;
import dev.berm.workspace.journal.JournalFolder;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.HeldHome;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;

/** {@code berm prune --worktrees}. */
record WorkTreePruner(HostEnvironment host, Arguments arguments, Console console) {
  private static final int MAX_LISTED = 50;

  void run() {
    Optional<FilePath> checkout =
        arguments.has(Option.ALL)
            ? Optional.empty()
            : Optional.of(Project.find(host, arguments.project()).checkout());
    int removed = 0;
    for (WorkTreeFolder folder : WorkTreeFolder.all(host)) {
      if (folder.checkout().isPresent()
          && (checkout.isEmpty() || checkout.equals(folder.checkout()))) {
        for (FilePath root : folder.workTrees()) {
          removed += prune(Project.at(host, root)) ? 1 : 0;
        }
      }
    }
    console.say("removed " + Quantity.count(removed, "work tree"));
  }

  private boolean prune(Project project) {
    String name = project.workTreeName().orElseThrow();
    String reason;
    try (Fd lock = WorkTreeLock.ifIdle(project).orElse(null)) {
      reason = lock == null ? "a run is live in it" : removeIfDone(project, name).orElse("");
    } catch (IOException e) {
      reason = BermException.reason(e);
    } catch (BermException e) {
      reason = String.valueOf(e.getMessage());
    }
    console.say(
        reason.isEmpty()
            ? "removed the work tree " + name
            : "kept the work tree " + name + ": " + reason);
    return reason.isEmpty();
  }

  /** Returns why it stays. */
  private Optional<String> removeIfDone(Project project, String name) throws IOException {
    if (host.folder().within(project.root())) {
      return Optional.of("you are in it");
    }
    CrashRecovery.run(host, project, console::say);
    for (String held : ChangeStore.names(project)) {
      if (ChangeStore.isWaiting(project, held) || HeldHome.isWaiting(project, held)) {
        return Optional.of("run " + held + " holds changes; apply or discard them");
      }
    }
    List<FilePath> grants =
        FilePolicy.writableGrants(
            host, project, MergedSettings.read(host, project, List.of(), List.of()));
    WorkTreeRemoval removal = new WorkTreeRemoval(host, project, path -> path.withinAny(grants));
    Optional<String> obstacle = removal.obstacle();
    if (obstacle.isPresent()) {
      return obstacle;
    }
    SortedSet<String> files = removal.ownFiles();
    if (!files.isEmpty()) {
      list(project, name, files);
      if (!arguments.has(Option.YES)
          && !(Console.isInteractive() && console.confirmAfterFlush("Delete these too?"))) {
        return Optional.of("those are in no commit; --yes deletes them");
      }
      if (removal.obstacle().isPresent() || !files.containsAll(removal.ownFiles())) {
        return Optional.of("it has changed meanwhile");
      }
    }
    removal.remove();
    // A later work tree of this name must not inherit what undo and apply would do in this one.
    for (JournalFolder journal : JournalFolder.all(project)) {
      journal.delete();
    }
    for (String held : ChangeStore.names(project)) {
      try (ChangeStore store = ChangeStore.open(project, held)) {
        store.delete();
      }
    }
    return Optional.empty();
  }

  private void list(Project project, String name, SortedSet<String> files) {
    console.say(
        "the work tree %s has changed, untracked or ignored files, in %s:"
            .formatted(name, host.abbreviate(project.root())));
    files.stream().limit(MAX_LISTED).forEach(file -> console.sayMore("  " + file));
    if (files.size() > MAX_LISTED) {
      console.sayMore("  and " + (files.size() - MAX_LISTED) + " more");
    }
  }
}
