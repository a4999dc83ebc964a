package dev.berm.workspace.journal;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeStore;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Records what undos have taken back of one run. The files show that only until the user edits them
 * again, and those edits must not count as conflicts.
 */
final class UndoMarks {
  private final JournalFolder folder;

  /** When the undone changes were last applied, in milliseconds. */
  private final long redone;

  /** The last mark of each path, where the root stands for all. */
  private @Nullable Map<FilePath, LogRecord> marks;

  UndoMarks(Project project, JournalFolder folder) {
    this.redone =
        ApplyFolders.names(project, ChangeStore.undoneName(folder.run())).stream()
            .findFirst()
            .map(Long::parseLong)
            .orElse(0L);
    this.folder = folder;
  }

  /**
   * @param cut the gate's number for the last step that stays
   * @param position how many records of the log the undo had read
   */
  void add(List<FilePath> paths, int cut, int position) {
    long now = System.currentTimeMillis();
    ByteArrayOutputStream records = new ByteArrayOutputStream();
    try {
      for (LogRecord earlier : marks().values()) {
        records.writeBytes(earlier.encode());
      }
      for (FilePath path : paths) {
        LogRecord earlier = marks().get(path);
        int least =
            earlier != null && holds(earlier) && earlier.size() == position
                ? Math.min(cut, (int) earlier.number())
                : cut;
        records.writeBytes(
            new LogRecord(LogRecord.UNDONE, least, 0, position, now, 0, path.toString(), "")
                .encode());
      }
      NoFollowFiles.replace(folder.undoMarks(), records.toByteArray());
    } catch (IOException _) {
      // The undo is done. Without its marks, more counts as a conflict.
    }
  }

  /** Whether the change that a step made at a position in the log is undone. */
  boolean cover(FilePath path, int step, int position) {
    return covers(marks().get(path), step, position)
        || covers(marks().get(FilePath.ROOT), step, position);
  }

  private boolean covers(@Nullable LogRecord mark, int step, int position) {
    return mark != null && holds(mark) && step > mark.number() && position < mark.size();
  }

  /** A mark does not hold while a later apply has done the run again. */
  private boolean holds(LogRecord mark) {
    return mark.modified() >= redone;
  }

  private Map<FilePath, LogRecord> marks() {
    if (marks != null) {
      return marks;
    }
    Map<FilePath, LogRecord> found = new HashMap<>();
    try (Fd file = NoFollowFiles.open(folder.undoMarks())) {
      LogRecord.read(file, Long.MAX_VALUE, mark -> found.put(FilePath.of(mark.path()), mark));
    } catch (Errno _) {
      // Nothing was undone.
    }
    marks = found;
    return found;
  }
}
