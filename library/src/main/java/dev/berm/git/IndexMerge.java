package dev.berm.git;

import dev.berm.sys.Fd;
import dev.berm.text.Digest;
import dev.berm.text.FilePath;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Carries what one index stages differently from another over to a third, path by path. */
public final class IndexMerge {
  private static final int SPARSE = 0x73646972; // sdir

  private final List<IndexEntry> merged = new ArrayList<>();
  private final List<IndexEntry> taken = new ArrayList<>();
  private final boolean sha256;
  private boolean hostChanged;
  private boolean changesHost;
  private boolean conflict;

  private IndexMerge(boolean sha256) {
    this.sha256 = sha256;
  }

  /**
   * An absent index stages nothing. Empty if one of them cannot be read.
   *
   * @param shared more folders in which the second half of a split index may be
   */
  public static Optional<IndexMerge> of(
      FilePath gitFolder,
      List<FilePath> shared,
      Optional<FilePath> base,
      Optional<FilePath> own,
      Optional<FilePath> host) {
    List<Cursor> sides = new ArrayList<>();
    Map<FilePath, Optional<List<IndexEntry>>> read = new HashMap<>();
    for (Optional<FilePath> file : List.of(base, own, host)) {
      Optional<List<IndexEntry>> entries =
          file.isEmpty()
              ? Optional.of(List.of())
              : read.computeIfAbsent(file.get(), path -> GitIndex.sorted(path, gitFolder, shared));
      if (entries.isEmpty()) {
        return Optional.empty();
      }
      sides.add(new Cursor(entries.get()));
    }
    IndexMerge merge = new IndexMerge(GitIndex.usesSha256(gitFolder));
    merge.run(sides);
    return Optional.of(merge);
  }

  /** Gives the entries of one path at a time: one, or up to three during a merge. */
  private static final class Cursor {
    private final List<IndexEntry> entries;
    private int next;

    Cursor(List<IndexEntry> entries) {
      this.entries = entries;
    }

    List<IndexEntry> take(IndexEntry path) {
      int first = next;
      while (next < entries.size() && entries.get(next).compareByPath(path) == 0) {
        next++;
      }
      return entries.subList(first, next);
    }
  }

  private static Optional<IndexEntry> least(List<Cursor> sides) {
    IndexEntry least = null;
    for (Cursor side : sides) {
      if (side.next < side.entries.size()
          && (least == null || side.entries.get(side.next).compareByPath(least) < 0)) {
        least = side.entries.get(side.next);
      }
    }
    return Optional.ofNullable(least);
  }

  private void run(List<Cursor> sides) {
    List<IndexEntry> hostsOwn = new ArrayList<>();
    for (Optional<IndexEntry> path; (path = least(sides)).isPresent(); ) {
      List<IndexEntry> base = sides.get(0).take(path.get());
      List<IndexEntry> own = sides.get(1).take(path.get());
      List<IndexEntry> host = sides.get(2).take(path.get());
      boolean ownDiffers = !same(base, own);
      boolean hostDiffers = !same(base, host);
      boolean takes = ownDiffers && !same(own, host);
      hostChanged |= hostDiffers;
      changesHost |= takes;
      conflict |= takes && hostDiffers;
      merged.addAll(takes ? own : host);
      if (takes) {
        taken.addAll(own);
      } else if (hostDiffers) {
        hostsOwn.addAll(host);
      }
    }
    if (!hostsOwn.isEmpty() && !taken.isEmpty()) {
      dropClashes(hostsOwn);
    }
  }

  private static boolean same(List<IndexEntry> first, List<IndexEntry> second) {
    boolean same = first.size() == second.size();
    for (int i = 0; same && i < first.size(); i++) {
      same = first.get(i).stagesSame(second.get(i));
    }
    return same;
  }

  /** One side may have staged a file where the other has a folder. */
  private void dropClashes(List<IndexEntry> hostsOwn) {
    Set<String> files = new HashSet<>();
    Set<String> folders = new HashSet<>();
    for (IndexEntry entry : taken) {
      files.add(entry.path());
      folders.addAll(foldersOf(entry.path()));
    }
    Set<IndexEntry> clashing = new HashSet<>();
    for (IndexEntry entry : hostsOwn) {
      String path = entry.path();
      // A folder of a sparse index ends with a slash.
      if (folders.contains(path.endsWith("/") ? path.substring(0, path.length() - 1) : path)
          || foldersOf(path).stream()
              .anyMatch(folder -> files.contains(folder) || files.contains(folder + "/"))) {
        clashing.add(entry);
      }
    }
    conflict |= merged.removeIf(clashing::contains);
  }

  private static List<String> foldersOf(String path) {
    List<String> folders = new ArrayList<>();
    for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
      folders.add(path.substring(0, slash));
    }
    return folders;
  }

  /** Whether the host's index stages anything other than the base. */
  public boolean hostChanged() {
    return hostChanged;
  }

  public boolean changesHost() {
    return changesHost;
  }

  /** Whether both changed one path in different ways. The host's entry then gives way. */
  public boolean isConflict() {
    return conflict;
  }

  /** The blobs that the merge brings into the host's index. */
  public Stream<String> newBlobs() {
    return taken.stream()
        .filter(entry -> entry.mode() != TreeEntry.SUBMODULE && entry.mode() != TreeEntry.FOLDER)
        .map(IndexEntry::id);
  }

  /** Writes an index that is not split. Git makes the optional extensions anew. */
  public void writeTo(Fd file) throws IOException {
    MessageDigest digest = Digest.start(sha256 ? "SHA-256" : "SHA-1");
    OutputStream hashing =
        new OutputStream() {
          @Override
          public void write(int b) throws IOException {
            write(new byte[] {(byte) b}, 0, 1);
          }

          @Override
          public void write(byte[] bytes, int offset, int length) throws IOException {
            digest.update(bytes, offset, length);
            file.write(bytes, offset, length);
          }
        };
    try (DataOutputStream out = new DataOutputStream(new BufferedOutputStream(hashing, 1 << 16))) {
      out.writeInt(IndexSyntax.SIGNATURE);
      out.writeInt(merged.stream().anyMatch(entry -> entry.flags() >>> 16 != 0) ? 3 : 2);
      out.writeInt(merged.size());
      for (IndexEntry entry : merged) {
        entry.writeTo(out);
      }
      if (merged.stream().anyMatch(entry -> entry.mode() == TreeEntry.FOLDER)) {
        out.writeInt(SPARSE);
        out.writeInt(0);
      }
    }
    file.write(digest.digest());
  }
}
