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
  public static final IndexParser.Filter ALL = (_, _) -> true;

  private static final IndexParser.Filter NONE =
      new IndexParser.Filter() {
        @Override
        public boolean mayWant(int mode) {
          return false;
        }

        @Override
        public boolean wants(String path, int mode) {
          return false;
        }
      };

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
  IndexReader(FilePath file, FilePath gitFolder, List<FilePath> more, IndexParser.Filter filter)
      throws IOException {
    this.filter = filter;
    // A git folder that is not on the host yet has its config beside the index.
    boolean sha256 = GitIndex.usesSha256(Stat.exists(gitFolder) ? gitFolder : file.parent());
    try {
      Fd own = open(file);
      if (filter.equals(ALL) && collect(syntax(own, sha256), NONE).isEmpty()) {
        streamed = syntax(own, sha256);
        return;
      }
      Optional<IndexParser.Link> link = collect(syntax(own, sha256), filter);
      if (link.isPresent()) {
        List<FilePath> folders = new ArrayList<>(List.of(file.parent(), gitFolder));
        folders.addAll(more);
        streamed = syntax(shared(link.get().shared(), folders), sha256);
        deleted = link.get().deleted();
        replaced = link.get().replaced();
        IndexParser.require(replaced.length() <= streamed.count());
      }
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  /** The trees that an index notes for its folders, which git takes to exist. */
  static List<String> cachedTrees(FilePath file, FilePath gitFolder) throws IOException {
    try (Fd own = Pack.openFile(file)) {
      IndexParser index = syntax(own, GitIndex.usesSha256(gitFolder));
      while (index.place() < index.count()) {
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

  private static IndexParser syntax(Fd file, boolean sha256) throws IOException {
    long size = Stat.of(file).size();
    return new IndexParser(offset -> file.stream(offset, size - offset), size, sha256);
  }

  private Optional<IndexParser.Link> collect(IndexParser index, IndexParser.Filter wanted)
      throws IOException {
    List<IndexEntry> named = new ArrayList<>();
    replacements.clear();
    long expanded = 0;
    while (index.place() < index.count()) {
      boolean leading = index.place() == replacements.size();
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
            && IndexParser.isShared(name, file.stream(0, size), size)) {
          return file;
        }
      }
    }
    throw new IOException("no " + name);
  }

  /** The entry that is next, or null at the end. Only then is the index known to be sound. */
  @Nullable IndexEntry peek() throws IOException {
    while (ahead == null && streamed != null) {
      int place = streamed.place();
      if (place == streamed.count()) {
        IndexParser.require(streamed.finish().isEmpty());
        streamed = null;
      } else {
        IndexEntry entry = streamed.next(filter, replaced.get(place));
        if (entry != null && replaced.get(place)) {
          entry = replacements.remove().named(entry);
          entry = filter.wants(entry.path(), entry.mode()) ? entry : null;
        }
        ahead = deleted.get(place) ? null : entry;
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
