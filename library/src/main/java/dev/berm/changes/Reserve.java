package dev.berm.changes;

import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;

/**
 * Room on the state folder's disk for what is written once the host has all the changes. By then
 * there is no way back, so a disk that is too full must be found before.
 */
final class Reserve {
  private static final int BLOCK = 4096;

  private Reserve() {}

  private static FilePath file(Journal journal) {
    return journal.folder().child("reserve");
  }

  /** That is a new baseline, and for an undo, the layer's folders and the copies of git's files. */
  static void make(Journal journal) throws Errno {
    long size = 16 * BLOCK + Baseline.sizeOnDisk(journal.heldFolder());
    FilePath parent = FilePath.ROOT;
    for (Step step : journal.steps()) {
      size += 2L * step.path().toString().length() + 64;
      if (journal.isUndo() && (step.hadFolder() || !step.path().parent().equals(parent))) {
        parent = step.path().parent();
        size += BLOCK;
      }
      if (journal.isUndo() && Reholding.needsBase(step)) {
        size += BLOCK + Stat.of(step.source()).map(Stat::size).orElse(0L);
      }
    }
    try (Fd file = ExactFiles.createSeekable(file(journal))) {
      file.reserve(size);
    }
  }

  static void release(Journal journal) throws Errno {
    ExactFiles.remove(file(journal));
  }
}
