package dev.berm.patch;

import dev.berm.changes.Version;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.eclipse.jgit.diff.Edit;
import org.eclipse.jgit.diff.RawText;

/** Writes one file's part of a patch in git's format: exactly, or else only for people to read. */
final class FilePatch {
  private static final int CONTEXT = 3;

  private final Page page;
  private final Names names;
  private final Delta delta;
  private final boolean exact;

  FilePatch(Page page, Names names, Delta delta, boolean applies) {
    this.page = page;
    this.names = names;
    this.delta = delta;
    this.exact = !page.isTerminal() && applies;
  }

  void write(BinaryPatch binary) throws IOException {
    for (Sides sides : delta.sides()) {
      boolean both = sides.before().isPresent() && sides.after().isPresent();
      if (both && !delta.edited()) {
        if (delta.isRename() || !mode(sides.before()).equals(mode(sides.after()))) {
          header(sides);
        }
        continue;
      }
      Optional<LineDiff> lines = sides.compare(delta.change().guarded());
      if (lines.isPresent()) {
        header(sides);
        hunks(sides, lines.get());
      } else if (exact) {
        String index = binary.indexLine(sides); // before anything is written, since it may fail
        header(sides);
        line(Page.Style.HEADING, index);
        binary.write(sides, page);
      } else {
        header(sides);
        line(Page.Style.PLAIN, "Not shown: " + sides.describe());
      }
    }
  }

  private void header(Sides sides) {
    FilePath source = delta.source().path();
    if (delta.change().guarded()) {
      page.remark(Page.Style.ALERT, "The host may run this:");
    }
    line(Page.Style.HEADING, "diff --git " + name("a/", source) + " " + name("b/", delta.path()));
    String old = mode(sides.before());
    String now = mode(sides.after());
    if (old.isEmpty() || now.isEmpty()) {
      line(Page.Style.HEADING, (old.isEmpty() ? "new" : "deleted") + " file mode " + old + now);
    } else if (!old.equals(now)) {
      line(Page.Style.HEADING, "old mode " + old);
      line(Page.Style.HEADING, "new mode " + now);
    }
    if (delta.isRename()) {
      line(Page.Style.HEADING, "rename from " + name("", source));
      line(Page.Style.HEADING, "rename to " + name("", delta.path()));
    }
  }

  private String name(String prefix, FilePath path) {
    return exact
        ? names.quoted(prefix, path)
        : (path.within(names.project()) ? prefix : "") + names.shown(path);
  }

  private static String mode(Optional<Version> version) {
    if (version.isEmpty()) {
      return "";
    }
    return version.get().kind() == Stat.Kind.LINK
        ? "120000"
        : (version.get().mode() & 0100) == 0 ? "100644" : "100755";
  }

  private void hunks(Sides sides, LineDiff diff) {
    List<Edit> edits = diff.edits();
    if (edits.isEmpty()) {
      return;
    }
    line(
        Page.Style.HEADING,
        "--- " + (sides.before().isEmpty() ? "/dev/null" : name("a/", delta.source().path())));
    line(
        Page.Style.HEADING,
        "+++ " + (sides.after().isEmpty() ? "/dev/null" : name("b/", delta.path())));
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
    int trail = Math.min(CONTEXT, diff.before().size() - last.getEndA());
    line(
        Page.Style.PLACE,
        "@@ -"
            + range(first.getBeginA() - lead, last.getEndA() + trail)
            + " +"
            + range(first.getBeginB() - lead, last.getEndB() + trail)
            + " @@");
    int at = first.getBeginA() - lead;
    for (Edit edit : edits) {
      lines(Page.Style.PLAIN, ' ', diff.before(), at, edit.getBeginA());
      lines(Page.Style.REMOVED, '-', diff.before(), edit.getBeginA(), edit.getEndA());
      lines(Page.Style.ADDED, '+', diff.after(), edit.getBeginB(), edit.getEndB());
      at = edit.getEndA();
    }
    lines(Page.Style.PLAIN, ' ', diff.before(), at, at + trail);
  }

  private static String range(int start, int end) {
    return end == start + 1
        ? String.valueOf(end)
        : (end == start ? start : start + 1) + "," + (end - start);
  }

  private void lines(Page.Style style, char mark, RawText text, int start, int end) {
    for (int i = start; i < end; i++) {
      ByteBuffer line = text.getRawString(i);
      if (exact) {
        page.exact(mark);
        page.exact(text.getRawContent(), line.position(), line.remaining());
        page.exact('\n');
      } else {
        page.quote(
            style, mark + OsText.decode(text.getRawContent(), line.position(), line.remaining()));
      }
    }
    if (start < end && end == text.size() && text.isMissingNewlineAtEnd()) {
      line(Page.Style.PLAIN, "\\ No newline at end of file");
    }
  }

  private void line(Page.Style style, String text) {
    if (exact) {
      page.exactLine(text);
    } else {
      page.remark(style, text);
    }
  }
}
