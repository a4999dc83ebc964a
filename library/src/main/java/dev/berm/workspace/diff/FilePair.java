package dev.berm.workspace.diff;

import dev.berm.core.os.OsText;
import dev.berm.workspace.overlay.FileVersion;
import java.io.IOException;
import java.util.Optional;

/** Two files or two links to compare, of which one may be absent. */
record FilePair(Optional<FileVersion> before, Optional<FileVersion> after) {
  /**
   * A host-run file up to this size is always shown as text, since a shell runs it despite a NUL.
   */
  private static final int MAX_FORCED = 1 << 16;

  boolean isLarge() {
    return Math.max(DiffContent.size(before), DiffContent.size(after)) > DiffContent.MAX_TEXT;
  }

  /** The lines that differ, or nothing for files that are large or binary. */
  Optional<LineDiff> compare(boolean needsConsent) throws IOException {
    if (isLarge()) {
      return Optional.empty();
    }
    byte[] old = DiffContent.bytes(before);
    byte[] now = DiffContent.bytes(after);
    boolean forced = needsConsent && Math.max(old.length, now.length) <= MAX_FORCED;
    return !forced && (OsText.isBinary(old) || OsText.isBinary(now))
        ? Optional.empty()
        : Optional.of(new LineDiff(old, now));
  }

  /** Says why there are no lines to show. */
  String describe() {
    String sizes = DiffContent.size(before) + " -> " + DiffContent.size(after) + " bytes";
    return (isLarge() ? "large, " : "binary, ") + sizes;
  }
}
