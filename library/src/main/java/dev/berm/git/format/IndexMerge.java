package dev.berm.git.format;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A three-way merge of indexes, path by path. It keeps no entries in memory and rereads the three
 * files for each question, so they must not change.
 */
public final class IndexMerge {
  private static final int SPARSE = 0x73646972; // sdir

  private final FilePath gitFolder;
  private final List<FilePath> shared;
  private final List<Optional<FilePath>> files;

  /** The paths that only the host has added, and those of them that a file/folder clash removes. */
  private final NavigableSet<String> hostAdded = new TreeSet<>();

  private final Set<String> clashing = new HashSet<>();
  private boolean hostChanged;
  private boolean changesHost;
  private boolean conflict;
  private boolean extended;
  private boolean sparse;
  private int count;

  /** The entries of one path: one, or up to three during a merge. */
  private record Sides(List<IndexEntry> base, List<IndexEntry> own, List<IndexEntry> host) {
    boolean takesOwn() {
      return !same(base, own) && !same(own, host);
    }

    List<IndexEntry> merged() {
      return takesOwn() ? own : host;
    }
  }

  private interface Visitor {
    void visit(Sides sides) throws IOException;
  }

  private IndexMerge(FilePath gitFolder, List<FilePath> shared, List<Optional<FilePath>> files) {
    this.gitFolder = gitFolder;
    this.shared = shared;
    this.files = files;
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
    IndexMerge merge = new IndexMerge(gitFolder, shared, List.of(base, own, host));
    try {
      merge.forEachPath(merge::compare);
      if (merge.changesHost && !merge.hostAdded.isEmpty()) {
        merge.forEachPath(merge::findClashes);
      }
      return Optional.of(merge);
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private void forEachPath(Visitor visitor) throws IOException {
    try (IndexReader base = open(0);
        IndexReader own = open(1);
        IndexReader host = files.get(2).equals(files.get(0)) ? null : open(2)) {
      for (IndexEntry path; (path = least(own, least(base, least(host, null)))) != null; ) {
        List<IndexEntry> earlier = take(base, path);
        List<IndexEntry> changed = take(own, path);
        boolean hostIsBase = host == null && files.get(2).isPresent();
        visitor.visit(new Sides(earlier, changed, hostIsBase ? earlier : take(host, path)));
      }
    }
  }

  private @Nullable IndexReader open(int side) throws IOException {
    Optional<FilePath> file = files.get(side);
    return file.isEmpty() ? null : new IndexReader(file.get(), gitFolder, shared, IndexReader.ALL);
  }

  private static @Nullable IndexEntry least(@Nullable IndexReader side, @Nullable IndexEntry other)
      throws IOException {
    IndexEntry next = side == null ? null : side.peek();
    return next == null || (other != null && other.compareByPath(next) < 0) ? other : next;
  }

  private static List<IndexEntry> take(@Nullable IndexReader side, IndexEntry path)
      throws IOException {
    List<IndexEntry> entries = new ArrayList<>(1);
    for (IndexEntry next; side != null && (next = side.peek()) != null; side.next()) {
      int order = next.compareByPath(path);
      IndexParser.require(order >= 0 && entries.size() < 4);
      if (order > 0) {
        break;
      }
      entries.add(next);
    }
    return entries;
  }

  private void compare(Sides sides) {
    boolean takes = sides.takesOwn();
    boolean hostDiffers = !same(sides.base, sides.host);
    hostChanged |= hostDiffers;
    changesHost |= takes;
    conflict |= takes && hostDiffers;
    for (IndexEntry entry : sides.merged()) {
      count++;
      extended |= entry.flags() >>> 16 != 0;
      sparse |= entry.mode() == TreeEntry.FOLDER;
      if (!takes && sides.base.isEmpty() && sides.own.isEmpty()) {
        hostAdded.add(entry.path());
      }
    }
  }

  private static boolean same(List<IndexEntry> first, List<IndexEntry> second) {
    boolean same = first.size() == second.size();
    for (int i = 0; same && i < first.size(); i++) {
      same = first.get(i).stagesSame(second.get(i));
    }
    return same;
  }

  /** Finds a file on one side where the other has a folder. A sparse directory ends with "/". */
  private void findClashes(Sides sides) {
    if (sides.takesOwn() && !sides.own.isEmpty()) {
      String path = sides.own.getFirst().path();
      String name = path.endsWith("/") ? path.substring(0, path.length() - 1) : path;
      clashing.addAll(hostAdded.subSet(name + "/", name + "0"));
      for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
        Stream.of(path.substring(0, slash), path.substring(0, slash + 1))
            .filter(hostAdded::contains)
            .forEach(clashing::add);
      }
    }
  }

  /** Whether the host's index stages anything other than the base. */
  public boolean hostChanged() {
    return hostChanged;
  }

  public boolean changesHost() {
    return changesHost;
  }

  /** Whether both sides changed one path differently. The merge then drops the host's entry. */
  public boolean isConflict() {
    return conflict || !clashing.isEmpty();
  }

  /** Names the blobs that the merge brings into the host's index. */
  public void forEachNewBlob(Consumer<String> action) throws IOException {
    forEachPath(sides -> {
      for (IndexEntry entry : sides.takesOwn() ? sides.own : List.<IndexEntry>of()) {
        if (entry.mode() != TreeEntry.SUBMODULE && entry.mode() != TreeEntry.FOLDER) {
          action.accept(entry.id());
        }
      }
    });
  }

  private List<IndexEntry> written(Sides sides) {
    List<IndexEntry> entries = sides.merged();
    return entries.isEmpty() || clashing.isEmpty() || !clashing.contains(entries.getFirst().path())
        ? entries
        : List.of();
  }

  /** Writes an index that is not split. Git makes the optional extensions anew. */
  public void writeTo(Fd file) throws IOException {
    MessageDigest digest = ObjectFormat.of(gitFolder).start();
    int[] total = {clashing.isEmpty() ? count : 0};
    if (!clashing.isEmpty()) {
      forEachPath(sides -> total[0] += written(sides).size());
    }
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
      out.writeInt(IndexParser.SIGNATURE);
      out.writeInt(extended ? 3 : 2);
      out.writeInt(total[0]);
      forEachPath(sides -> {
        for (IndexEntry entry : written(sides)) {
          entry.writeTo(out);
        }
      });
      if (sparse) {
        out.writeInt(SPARSE);
        out.writeInt(0);
      }
    }
    file.write(digest.digest());
  }
}
