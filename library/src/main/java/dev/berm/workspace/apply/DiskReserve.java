package dev.berm.workspace.apply;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFiles;
import dev.berm.workspace.overlay.Baseline;

/**
 * Disk space, set aside by fallocate, for the records that are written once the host has all the
 * changes. By then there is no rollback, so ENOSPC must come earlier.
 */
final class DiskReserve {
  private static final int BLOCK = 4096;

  private DiskReserve() {}

  private static FilePath file(ApplyJournal journal) {
    return journal.folder().child("reserve");
  }

  /** Enough for a new baseline and, for an undo, the layer's folders and copies of git's files. */
  static void make(ApplyJournal journal) throws Errno {
    long size = 16 * BLOCK + Baseline.sizeOnDisk(journal.heldFolder());
    FilePath parent = FilePath.ROOT;
    for (ApplyStep step : journal.steps()) {
      size += 2L * step.path().toString().length() + 64;
      if (journal.isUndo() && (step.hadFolder() || !step.path().parent().equals(parent))) {
        parent = step.path().parent();
        size += BLOCK;
      }
      if (journal.isUndo() && UndoneChanges.needsBase(step)) {
        size += BLOCK + Stat.of(step.source()).map(Stat::size).orElse(0L);
      }
    }
    try (Fd file = NoFollowFiles.createSeekable(file(journal))) {
      OpenFiles.reserve(file, size);
    }
  }

  static void release(ApplyJournal journal) throws Errno {
    NoFollowDirs.remove(file(journal));
  }
}
