package dev.berm.git;

import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.Digest;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The format of git's index. It rejects whatever git might read differently, since a sandbox could
 * otherwise show Berm one list of entries and git another.
 */
final class IndexSyntax {
  private static final int MAX_SIZE = 256 << 20;
  private static final int MIN_ENTRY = 62;
  static final int LONG_NAME = 0xfff;
  static final int EXTENDED = 0x4000;

  static final int SIGNATURE = 0x44495243; // DIRC
  private static final int LINK = 0x6c696e6b;
  private static final int END_OF_ENTRIES = 0x454f4945; // EOIE
  private static final int OFFSET_TABLE = 0x49454f54; // IEOT

  /** Chooses the entries to keep. */
  interface Filter {
    boolean wants(String path, int mode);

    /** Lets a search by mode pass over the names, which are most of the work. */
    default boolean mayWant(int mode) {
      return true;
    }
  }

  private final ByteBuffer in;
  private final int hashSize;
  private @Nullable IndexEntry[] byPlace = new IndexEntry[0];

  /** Where each entry starts, or zero if it cannot be read without the one before. */
  private int[] starts = new int[0];

  private @Nullable ByteBuffer link;

  private IndexSyntax(byte[] content, int hashSize) {
    this.in = ByteBuffer.wrap(content);
    this.hashSize = hashSize;
  }

  static byte[] content(FilePath file) throws IOException {
    if (!Stat.exists(file)) {
      return new byte[0];
    }
    // Read into one array of the right size: a growing one would take three times as much.
    try (Fd in = Pack.openFile(file)) {
      long size = Stat.of(in).size();
      require(size <= MAX_SIZE);
      byte[] content = new byte[(int) size];
      for (int at = 0, count; at < size; at += count) {
        count = in.read(content, at, Math.min(content.length - at, 1 << 16));
        require(count > 0);
      }
      return content;
    }
  }

  /** The wanted entries. A shared index is looked for in each of some folders. */
  static List<IndexEntry> parse(
      byte[] content, boolean sha256, List<FilePath> folders, Filter filter) throws IOException {
    try {
      IndexSyntax index = new IndexSyntax(content, sha256 ? 32 : 20);
      index.read(filter, new BitSet());
      return index.joinShared(folders, filter);
    } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new IOException("a damaged index", e);
    }
  }

  private static void require(boolean condition) throws IOException {
    if (!condition) {
      throw new IOException("a damaged index");
    }
  }

  /** Also keeps the nameless entries, by which a split index replaces shared ones. */
  private void read(Filter filter, BitSet alsoWanted) throws IOException {
    require(in.getInt() == SIGNATURE);
    int version = in.getInt();
    int count = in.getInt();
    require(version >= 2 && version <= 4 && count >= 0 && count <= in.remaining() / MIN_ENTRY);
    starts = new int[count];
    byPlace = new IndexEntry[count];
    long expanded = 0;
    byte[] name = new byte[1 << 16];
    int length = 0;
    for (int place = 0; place < count; place++) {
      int start = in.position();
      int mode = in.getInt(start + 24);
      int flags = in.position(start + 40 + hashSize).getShort() & 0xffff;
      in.position(in.position() + ((flags & EXTENDED) == 0 ? 0 : 2));
      // Version 4 stores how much of the previous name to drop, and pads nothing.
      int kept = version == 4 ? length - varint() : 0;
      starts[place] = kept == 0 ? start : 0;
      length = Math.max(kept, flags & LONG_NAME);
      require(length == (flags & LONG_NAME) || (flags & LONG_NAME) == LONG_NAME);
      int nameStart = in.position();
      in.get(name, kept, length - kept);
      for (byte b; (b = in.get()) != 0; ) {
        require(length >= LONG_NAME);
        name[length++] = b;
      }
      if (version != 4) {
        in.position(start + ((in.position() - start + 7) & ~7));
      }
      if (length >= LONG_NAME) {
        require(OsText.decode(name, 0, length).indexOf(0) < 0);
      }
      boolean needed = length == 0 || alsoWanted.get(place);
      if (needed || filter.mayWant(mode)) {
        String path = OsText.decode(name, 0, length);
        require(path.indexOf(0) < 0);
        if (needed || filter.wants(path, mode)) {
          expanded += length;
          require(expanded <= MAX_SIZE);
          byPlace[place] =
              kept == 0
                  ? new IndexEntry(in.array(), start, hashSize, in.array(), nameStart, length)
                  : new IndexEntry(
                      in.array(), start, hashSize, Arrays.copyOf(name, length), 0, length);
        }
      }
    }
    readExtensions();
  }

  private void readExtensions() throws IOException {
    // With several threads, git finds the extensions from the file's end and the entries by a
    // table.
    int marker = in.limit() - hashSize - 32;
    require(
        marker < 0
            || in.getInt(marker) != END_OF_ENTRIES
            || in.getInt(marker + 8) == in.position());
    while (in.remaining() > hashSize) {
      int extension = in.getInt();
      ByteBuffer body = in.slice(in.position() + 4, in.getInt());
      in.position(in.position() + body.remaining());
      if (extension == LINK) {
        require(link == null);
        link = body;
      } else if (extension == OFFSET_TABLE) {
        body.getInt(); // the table's version
        int place = 0;
        while (body.hasRemaining()) {
          require(body.getInt() == starts[place] && starts[place] != 0);
          int count = body.getInt();
          require(count > 0);
          place += count;
        }
        require(place == starts.length);
      }
    }
    require(in.remaining() == hashSize);
  }

  /** With core.splitIndex most entries are in a second file, which this one amends. */
  private List<IndexEntry> joinShared(List<FilePath> folders, Filter filter) throws IOException {
    List<IndexEntry> all = new ArrayList<>();
    ByteBuffer body = link;
    byte[] hash = new byte[hashSize];
    if (body != null && !Arrays.equals(hash, next(body, hashSize))) {
      body.get(0, hash);
      BitSet deleted = body.hasRemaining() ? bitmap(body) : new BitSet();
      BitSet replaced = body.hasRemaining() ? bitmap(body) : new BitSet();
      IndexSyntax shared = new IndexSyntax(shared(folders, hash), hashSize);
      shared.read(filter, replaced);
      require(shared.link == null && replaced.length() <= shared.starts.length);
      int next = 0;
      for (int place = 0; place < shared.byPlace.length; place++) {
        IndexEntry entry = shared.byPlace[place];
        if (entry == null) {
          continue;
        }
        if (replaced.get(place)) {
          IndexEntry newer = byPlace[next];
          if (newer == null || !newer.path().isEmpty()) {
            throw new IOException("a damaged index");
          }
          byPlace[next++] = null;
          entry = newer.named(entry);
        }
        if (!deleted.get(place) && filter.wants(entry.path(), entry.mode())) {
          all.add(entry);
        }
      }
    }
    for (IndexEntry entry : byPlace) {
      if (entry != null) {
        all.add(entry);
      }
    }
    return all;
  }

  private static byte[] next(ByteBuffer from, int count) {
    byte[] bytes = new byte[count];
    from.get(bytes);
    return bytes;
  }

  private static byte[] shared(List<FilePath> folders, byte[] hash) throws IOException {
    String name = "sharedindex." + HexFormat.of().formatHex(hash);
    for (FilePath folder : folders) {
      byte[] content = content(folder.child(name));
      if (isShared(name, content)) {
        return content;
      }
    }
    throw new IOException("no " + name);
  }

  /** Whether a shared index has the hash that it is named for. Git takes that on trust. */
  static boolean isShared(String name, byte[] content) {
    String hash = name.substring(name.indexOf('.') + 1);
    int length = content.length - hash.length() / 2;
    return length > 0
        && Digest.of(hash.length() == 64 ? "SHA-256" : "SHA-1", Arrays.copyOf(content, length))
            .equals(hash);
  }

  /** Git's EWAH form: a marker gives a run of equal words, and how many plain words follow it. */
  private static BitSet bitmap(ByteBuffer in) throws IOException {
    BitSet bits = new BitSet();
    in.getInt(); // the number of bits
    long at = 0;
    for (long words = in.getInt(); words > 0; words--) {
      long marker = in.getLong();
      long end = at + 64 * (marker >>> 1 & 0xffffffffL);
      require(end <= MAX_SIZE / MIN_ENTRY && marker >>> 33 < words);
      bits.set((int) at, (int) end, (marker & 1) != 0);
      at = end;
      for (long plain = marker >>> 33; plain > 0; plain--, words--) {
        long word = in.getLong();
        for (int bit = 0; bit < 64; bit++) {
          bits.set((int) at++, (word >>> bit & 1) != 0);
        }
      }
    }
    in.getInt(); // where the last marker is
    return bits;
  }

  private int varint() throws IOException {
    int b = in.get();
    int value = b & 0x7f;
    while (b < 0) {
      require(value < 1 << 16);
      b = in.get();
      value = ((value + 1) << 7) | (b & 0x7f);
    }
    return value;
  }
}
