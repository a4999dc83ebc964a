package dev.berm.workspace.diff;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.eclipse.jgit.diff.Edit;

/**
 * The lines that a change adds and removes.
 *
 * @param whyUncounted why they were not counted, or empty
 */
record LineCount(long added, long removed, String whyUncounted) {
  static final LineCount NONE = new LineCount(0, 0, "");

  static Map<FilePath, LineCount> of(List<DiffEntry> entries) {
    return entries.parallelStream()
        .collect(Collectors.toConcurrentMap(DiffEntry::path, LineCount::of, (_, last) -> last));
  }

  private static LineCount of(DiffEntry entry) {
    long added = 0;
    long removed = 0;
    for (FilePair pair : entry.pairs()) {
      if (entry.edited() || pair.before().isEmpty() || pair.after().isEmpty()) {
        try {
          Optional<LineDiff> diff = pair.compare(entry.change().needsConsent());
          if (diff.isEmpty()) {
            return new LineCount(0, 0, pair.describe());
          }
          for (Edit edit : diff.get().edits) {
            added += edit.getLengthB();
            removed += edit.getLengthA();
          }
        } catch (IOException e) {
          return new LineCount(0, 0, "unreadable: " + BermException.reason(e));
        }
      }
    }
    return new LineCount(added, removed, "");
  }
}
