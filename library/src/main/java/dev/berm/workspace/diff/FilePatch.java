package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.workspace.diff.DiffOutput.Style;
import dev.berm.workspace.overlay.FileVersion;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import org.eclipse.jgit.diff.DiffFormatter;

/**
 * Writes one file's part of a patch in git's format.
 *
 * @param exact whether it is byte-exact for "git apply", or else escaped for people to read
 */
record FilePatch(DiffOutput output, PathLabels labels, DiffEntry entry, boolean exact) {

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

  private void hunks(FilePair pair, LineDiff diff) throws IOException {
    if (diff.edits.isEmpty()) {
      return;
    }
    String source = pair.before().isEmpty() ? "/dev/null" : name("a/", entry.source().path());
    line(Style.HEADING, "--- " + source);
    line(Style.HEADING, "+++ " + (pair.after().isEmpty() ? "/dev/null" : name("b/", entry.path())));
    try (DiffFormatter formatter =
        new DiffFormatter(exact ? output.exact : new EscapedLines(output))) {
      formatter.format(diff.edits, diff.before, diff.after);
    }
  }

  /** Shows each line of a hunk escaped, and in the colour of its first character. */
  private static final class EscapedLines extends OutputStream {
    private final DiffOutput output;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    EscapedLines(DiffOutput output) {
      this.output = output;
    }

    @Override
    public void write(int oneByte) {
      if (oneByte != '\n') {
        line.write(oneByte);
        return;
      }
      String text = OsText.decode(line.toByteArray());
      line.reset();
      output.quote(
          switch (text.charAt(0)) {
            case '@' -> Style.HUNK;
            case '-' -> Style.REMOVED;
            case '+' -> Style.ADDED;
            default -> Style.PLAIN;
          },
          text);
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
