package dev.berm.workspace.overlay;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.Optional;

/** Puts a saved file back on the host. It replaces nothing, and follows no link. */
final class FileRestore {
  enum RestoreOutcome {
    RESTORED,
    /** Another file or link has the name. */
    TAKEN,
    /** A folder has the name, or a parent cannot be created. */
    BLOCKED
  }

  private FileRestore() {}

  static RestoreOutcome attempt(FileVersion saved, FilePath path) throws IOException {
    OpenedFolders opened = new OpenedFolders();
    try {
      makeParents(path.parent(), opened);
      if (!Stat.exists(path)) {
        place(saved, path);
        return RestoreOutcome.RESTORED;
      }
      return Stat.isFolder(path) ? RestoreOutcome.BLOCKED : RestoreOutcome.TAKEN;
    } catch (Errno e) {
      return RestoreOutcome.BLOCKED;
    } finally {
      opened.close();
    }
  }

  /** Opens closed parents, or a run could prevent the restore with chmod. Returns the mode. */
  private static int makeParents(FilePath folder, OpenedFolders opened) throws Errno {
    int above = folder.isRoot() ? 0 : makeParents(folder.parent(), opened);
    Optional<Stat> stat = Stat.of(folder);
    if (stat.isEmpty()) {
      int mode = (above & 02775) | 0700;
      NoFollowDirs.makeFolder(folder, mode);
      return mode;
    }
    if (!stat.get().isFolder()) {
      throw new Errno(Errno.ENOTDIR);
    }
    int mode = stat.get().mode();
    if ((mode & 0700) != 0700 && stat.get().owner() == CurrentProcess.uid() && !folder.isRoot()) {
      try {
        opened.open(folder, mode, 0700);
      } catch (Errno readOnlyMount) {
        return mode; // EROFS: search permission may be all that is needed
      }
    }
    return mode;
  }

  private static void place(FileVersion saved, FilePath path) throws Errno {
    if (!NoFollowDirs.tryHardLink(saved.content(), path)) {
      FilePath draft = path.parent().child(".berm-" + saved.content().name());
      NoFollowDirs.remove(draft);
      try {
        FileContents.copy(saved.content(), draft, saved.mode());
        NoFollowDirs.move(draft, path);
      } finally {
        NoFollowDirs.remove(draft);
      }
    }
  }
}
