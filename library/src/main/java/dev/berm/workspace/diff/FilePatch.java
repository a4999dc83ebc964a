package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.workspace.diff.DiffOutput.Style;
import dev.berm.workspace.overlay.FileVersion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.eclipse.jgit.diff.Edit;
import org.eclipse.jgit.diff.RawText;

/**
 * Writes one file's part of a patch in git's format.
 *
 * @param exact whether it is byte-exact for "git apply", or else escaped for people to read
 */
record FilePatch(DiffOutput output, PathLabels labels, DiffEntry entry, boolean exact) {
  private static final int CONTEXT = 3;

  void write(BinaryPatch binary) throws IOException {
    for (FilePair pair : entry.pairs()) {
      boolean both = pair.before().isPresent() && pair.after().isPresent();
      if (both && !entry.edited()) {
        if (entry.isRename() || !mode(pair.before()).equals(mode(pair.after()))) {
          header(pair);
        }
        continue;
      }
      Optional<LineDiff> lines = pair.compare(entry.change().needsConsent());
      if (lines.isPresent()) {
        header(pair);
        hunks(pair, lines.get());
      } else if (exact) {
        String index = binary.indexLine(pair); // before anything is written, since it may fail
        header(pair);
        line(Style.HEADING, index);
        binary.write(pair, output);
      } else {
        header(pair);
        line(Style.PLAIN, "Not shown: " + pair.describe());
      }
    }
  }

  private void header(FilePair pair) {
    FilePath source = entry.source().path();
    if (entry.change().needsConsent()) {
      output.comment(Style.ALERT, "Your machine may run this:");
    }
    line(Style.HEADING, "diff --git " + name("a/", source) + " " + name("b/", entry.path()));
    String old = mode(pair.before());
    String now = mode(pair.after());
    if (old.isEmpty() || now.isEmpty()) {
      line(Style.HEADING, (old.isEmpty() ? "new" : "deleted") + " file mode " + old + now);
    } else if (!old.equals(now)) {
      line(Style.HEADING, "old mode " + old);
      line(Style.HEADING, "new mode " + now);
    }
    if (entry.isRename()) {
      line(Style.HEADING, "rename from " + name("", source));
      line(Style.HEADING, "rename to " + name("", entry.path()));
    }
  }

  private String name(String prefix, FilePath path) {
    return exact
        ? labels.quoted(prefix, path)
        : (path.within(labels.project()) ? prefix : "") + labels.shown(path);
  }

  private static String mode(Optional<FileVersion> version) {
    if (version.isEmpty()) {
      return "";
    }
    return version.get().kind() == Stat.Kind.LINK
        ? "120000"
        : (version.get().mode() & 0100) == 0 ? "100644" : "100755";
  }

  private void hunks(FilePair pair, LineDiff diff) {
    List<Edit> edits = diff.edits;
    if (edits.isEmpty()) {
      return;
    }
    String source = pair.before().isEmpty() ? "/dev/null" : name("a/", entry.source().path());
    line(Style.HEADING, "--- " + source);
    line(Style.HEADING, "+++ " + (pair.after().isEmpty() ? "/dev/null" : name("b/", entry.path())));
    int first = 0;
    for (int next = 1; next <= edits.size(); next++) {
      if (next == edits.size()
          || edits.get(next).getBeginA() - edits.get(next - 1).getEndA() > 2 * CONTEXT) {
        hunk(diff, edits.subList(first, next));
        first = next;
      }
    }
  }

  private void hunk(LineDiff diff, List<Edit> edits) {
    Edit first = edits.getFirst();
    Edit last = edits.getLast();
    int lead = Math.min(CONTEXT, first.getBeginA());
    int trail = Math.min(CONTEXT, diff.before.size() - last.getEndA());
    String old = range(first.getBeginA() - lead, last.getEndA() + trail);
    String now = range(first.getBeginB() - lead, last.getEndB() + trail);
    line(Style.HUNK, "@@ -" + old + " +" + now + " @@");
    int at = first.getBeginA() - lead;
    for (Edit edit : edits) {
      lines(Style.PLAIN, ' ', diff.before, at, edit.getBeginA());
      lines(Style.REMOVED, '-', diff.before, edit.getBeginA(), edit.getEndA());
      lines(Style.ADDED, '+', diff.after, edit.getBeginB(), edit.getEndB());
      at = edit.getEndA();
    }
    lines(Style.PLAIN, ' ', diff.before, at, at + trail);
  }

  private static String range(int start, int end) {
    return end == start + 1
        ? String.valueOf(end)
        : (end == start ? start : start + 1) + "," + (end - start);
  }

  private void lines(Style style, char mark, RawText text, int start, int end) {
    for (int i = start; i < end; i++) {
      ByteBuffer line = text.getRawString(i);
      if (exact) {
        output.exact(mark);
        output.exact(text.getRawContent(), line.position(), line.remaining());
        output.exact('\n');
      } else {
        output.quote(
            style, mark + OsText.decode(text.getRawContent(), line.position(), line.remaining()));
      }
    }
    if (start < end && end == text.size() && text.isMissingNewlineAtEnd()) {
      line(Style.PLAIN, "\\ No newline at end of file");
    }
  }

  private void line(Style style, String text) {
    if (exact) {
      output.exactLine(text);
    } else {
      output.comment(style, text);
    }
  }
}
