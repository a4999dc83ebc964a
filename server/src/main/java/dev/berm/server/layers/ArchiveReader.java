package dev.berm.server.layers;

import dev.berm.core.os.Stat;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/** Reads what a packer sends. That may have run inside the sandbox, so none of it is trusted. */
final class ArchiveReader {
  private static final int MAX_DEPTH = 100_000;

  private final DataInputStream in;
  private final OutputStream answers;

  /** The last name at each depth, down to the last entry. */
  private final List<String> names = new ArrayList<>();

  private ArchiveEntry last = ArchiveEntry.END;

  ArchiveReader(DataInputStream in, OutputStream answers) {
    this.in = in;
    this.answers = answers;
  }

  /** The entries are sorted, so no name comes twice and none lies beneath a link. */
  ArchiveEntry next() throws IOException {
    ArchiveEntry entry = ArchiveEntry.read(in);
    if (entry.isEnd()) {
      return entry;
    }
    int depth = entry.depth();
    if (depth > MAX_DEPTH) {
      throw new IOException("its folders are nested more than " + MAX_DEPTH + " deep");
    }
    if (depth < 0
        || depth > names.size()
        || (depth == names.size()
            ? depth > 0 && !last.isFolder()
            : names.get(depth).compareTo(entry.name()) >= 0)
        || !isWellFormed(entry)) {
      throw new IOException("an entry is malformed");
    }
    names.subList(depth, names.size()).clear();
    names.add(entry.name());
    last = entry;
    return entry;
  }

  private static boolean isWellFormed(ArchiveEntry entry) {
    String name = entry.name();
    return !name.isEmpty()
        && !name.equals(".")
        && !name.equals("..")
        && name.indexOf('/') < 0
        && name.indexOf(0) < 0
        && entry.target().indexOf(0) < 0
        && entry.size() >= 0
        && entry.nanoseconds() >= 0
        && entry.nanoseconds() < 1_000_000_000
        && entry.kind() != Stat.Kind.UNKNOWN
        && (entry.depth() > 0 || (entry.isFolder() && Root.named(name).isPresent()));
  }

  /** Those of the last entry. For an entry with data, read these or call {@link #skipData}. */
  Extents data() throws IOException {
    answer(true);
    return Extents.in(in, last.size());
  }

  void skipData() throws IOException {
    if (!answer(false)) {
      long _ = Extents.in(in, last.size()).sendTo((_, _) -> {});
    }
  }

  /** Returns false for a small file, which the packer sends without asking. */
  private boolean answer(boolean wanted) throws IOException {
    boolean asked = last.size() > Extents.MAX_LENGTH;
    if (asked) {
      answers.write(wanted ? 1 : 0);
      answers.flush();
    }
    return asked;
  }
}
