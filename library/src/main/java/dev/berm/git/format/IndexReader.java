package dev.berm.git.format;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gives the entries of an index one at a time. With core.splitIndex most of them are in a second
 * file, which the first amends.
 */
public final class IndexReader implements AutoCloseable {
  public static final IndexParser.Filter ALL = new IndexParser.Filter(_ -> true, _ -> true);

  private static final IndexParser.Filter NONE = new IndexParser.Filter(_ -> false, _ -> false);

  private final List<Fd> files = new ArrayList<>();
  private final IndexParser.Filter filter;
  private final Deque<IndexEntry> replacements = new ArrayDeque<>();
  private final Deque<IndexEntry> collected = new ArrayDeque<>();
  private BitSet deleted = new BitSet();
  private BitSet replaced = new BitSet();
  private @Nullable IndexParser streamed;
  private @Nullable IndexEntry ahead;

  /**
   * With {@link #ALL}, the entries come in git's order if the files have them so.
   *
   * @param gitFolder the folder that the file is meant for, whose config names the hash function
   * @param more further folders in which a shared index may be
   */
  @SuppressWarnings("ReferenceEquality") // ALL is a marker
  IndexReader(FilePath file, FilePath gitFolder, List<FilePath> more, IndexParser.Filter filter)
      throws IOException {
    this.filter = filter;
    // A git folder that is not on the host yet has its config beside the index.
    ObjectFormat format = ObjectFormat.of(Stat.exists(gitFolder) ? gitFolder : file.parent());
    try {
      Fd own = open(file);
      if (filter == ALL && collect(parser(own, format), NONE).isEmpty()) {
        streamed = parser(own, format);
        return;
      }
      Optional<IndexParser.Link> link = collect(parser(own, format), filter);
      if (link.isPresent()) {
        List<FilePath> folders = new ArrayList<>(List.of(file.parent(), gitFolder));
        folders.addAll(more);
        streamed = parser(shared(link.get().shared(), folders), format);
        deleted = link.get().deleted();
        replaced = link.get().replaced();
        IndexParser.require(replaced.length() <= streamed.count());
      }
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  /** The ids in an index's cache tree, which git assumes to exist. */
  static List<String> cachedTrees(FilePath file, FilePath gitFolder) throws IOException {
    try (Fd own = Pack.openFile(file)) {
      IndexParser index = parser(own, ObjectFormat.of(gitFolder));
      while (index.position() < index.count()) {
        index.next(NONE, false);
      }
      index.finish();
      return index.cachedTrees();
    }
  }

  private Fd open(FilePath file) throws IOException {
    files.add(Pack.openFile(file));
    return files.getLast();
  }

  private static IndexParser parser(Fd file, ObjectFormat format) throws IOException {
    long size = Stat.of(file).size();
    return new IndexParser(offset -> file.stream(offset, size - offset), size, format);
  }

  private Optional<IndexParser.Link> collect(IndexParser index, IndexParser.Filter wanted)
      throws IOException {
    List<IndexEntry> named = new ArrayList<>();
    replacements.clear();
    long expanded = 0;
    while (index.position() < index.count()) {
      boolean leading = index.position() == replacements.size();
      IndexEntry entry = index.next(wanted, false);
      if (entry != null && leading && entry.nameLength() == 0) {
        replacements.add(entry);
      } else if (entry != null) {
        expanded += entry.nameLength();
        IndexParser.require(expanded <= IndexParser.MAX_SIZE && entry.nameLength() > 0);
        named.add(entry);
      }
    }
    named.sort(IndexEntry::compareByPathAndStage);
    collected.addAll(named);
    Optional<IndexParser.Link> link = index.finish();
    IndexParser.require(
        replacements.size() == link.map(own -> own.replaced().cardinality()).orElse(0));
    return link;
  }

  private Fd shared(String name, List<FilePath> folders) throws IOException {
    for (FilePath folder : folders) {
      if (Stat.exists(folder.child(name))) {
        Fd file = open(folder.child(name));
        long size = Stat.of(file).size();
        if (size <= IndexParser.MAX_SIZE
            && IndexParser.isShared(name, size, length -> file.stream(0, length))) {
          return file;
        }
      }
    }
    throw new IOException("no " + name);
  }

  /** The next entry, or null at the end. The index is known to be valid only at the end. */
  @Nullable IndexEntry peek() throws IOException {
    while (ahead == null && streamed != null) {
      int position = streamed.position();
      if (position == streamed.count()) {
        IndexParser.require(streamed.finish().isEmpty());
        streamed = null;
      } else {
        IndexEntry entry = streamed.next(filter, replaced.get(position));
        if (entry != null && replaced.get(position)) {
          entry = replacements.remove().named(entry);
          entry =
              filter.mode().test(entry.mode()) && filter.path().test(entry.path()) ? entry : null;
        }
        ahead = deleted.get(position) ? null : entry;
      }
    }
    IndexEntry own = collected.peek();
    return own == null || (ahead != null && ahead.compareByPathAndStage(own) <= 0) ? ahead : own;
  }

  @SuppressWarnings("ReferenceEquality") // it tells from which of the two files an entry is
  @Nullable IndexEntry next() throws IOException {
    IndexEntry entry = peek();
    if (entry == ahead) {
      ahead = null;
    } else {
      collected.remove();
    }
    return entry;
  }

  @Override
  public void close() {
    files.forEach(Fd::close);
  }
}
