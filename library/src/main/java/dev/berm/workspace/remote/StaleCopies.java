package dev.berm.workspace.remote;

import dev.berm.BermException;
import dev.berm.backend.Remote;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;

/**
 * Removes copies whose project is gone, or that no run has used for long. Only the records on this
 * machine tell whether a copy has unfetched work, so one that they do not name is never removed: it
 * may belong to another of the user's machines.
 */
record StaleCopies(Remote remote, Diagnostics diagnostics) {
  private static final long MAX_IDLE_MILLIS = 14L * 24 * 60 * 60 * 1000;

  private static FilePath recordIn(FilePath state) {
    return CopiedWorkspace.home(state).child("project.json");
  }

  /** A state folder's name is a hash, which does not tell where its project was. */
  static void register(Project project) {
    if (!Stat.exists(recordIn(project.state()))) {
      StateFile.write(recordIn(project.state()), Json.object("project", project.root()));
    }
  }

  /**
   * Goes through every project.
   *
   * @param prefix that of the names of the copies on this remote
   */
  void remove(FilePath projects, String prefix) {
    for (FilePath state : NoFollowDirs.children(projects)) {
      for (FilePath copy : NoFollowDirs.children(CopiedWorkspace.home(state))) {
        if (copy.name().startsWith(prefix)) {
          removeIfStale(state, copy);
        }
      }
    }
  }

  /** A run holds the lock until it has written its {@link UnfetchedRun}. */
  private void removeIfStale(FilePath state, FilePath copy) {
    try (Fd lock = FolderLock.ifFree(copy).orElse(null)) {
      if (lock != null && isStale(state, copy.name(), Stat.of(lock))) {
        try (Fd socket = CopiedWorkspace.start(remote, copy.name(), "remove", "-")) {
          new CopyChannel(socket).readEnd();
        }
        NoFollowDirs.removeTree(copy);
      }
    } catch (IOException e) {
      diagnostics.report(
          "cannot remove the unused copy %s on %s: %s; the next run tries again"
              .formatted(copy.name(), remote.name(), BermException.reason(e)));
    }
  }

  /** Each run replaces the manifest, which sets the mtime of the copy's folder here. */
  private static boolean isStale(FilePath state, String copy, Stat folder) {
    try {
      if (!(StateFile.read(recordIn(state)).get("project") instanceof String root)) {
        return false;
      }
      Project project = new Project(FilePath.of(root), state.parent());
      long idle = System.currentTimeMillis() - folder.modified() / 1_000_000;
      return (idle > MAX_IDLE_MILLIS || !Stat.exists(project.root()))
          && project.state().equals(state)
          && !UnfetchedRun.isIn(project, copy);
    } catch (BermException _) {
      return false; // a damaged record may be that of unfetched work
    }
  }
}
