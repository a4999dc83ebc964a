package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.Digest;
import dev.berm.core.os.OsText;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The format of git's index. It rejects whatever git might read differently, since a sandbox could
 * otherwise show Berm one list of entries and git another.
 */
public final class IndexParser {
  static final int MAX_SIZE = 256 << 20;
  private static final int HEADER = 12;
  private static final int MAX_NAME = 1 << 16;
  private static final int MAX_EXTENSIONS = 1000;
  private static final int MIN_ENTRY = 62;
  static final int LONG_NAME = 0xfff;
  static final int EXTENDED = 0x4000;

  static final int SIGNATURE = 0x44495243; // DIRC
  private static final int LINK = 0x6c696e6b;
  private static final int CACHE_TREE = 0x54524545; // TREE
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

  private final LongFunction<InputStream> source;
  private final int size;
  private final int hashSize;
  private final int version;
  private final InputStream rest;

  /** A part of the file, so that an index of any size takes little memory. */
  private final ByteBuffer in;

  private final byte[] name = new byte[MAX_NAME];
  private int nameLength;

  /** Where each entry starts, or zero if it cannot be read without the one before. */
  private final int[] starts;

  private int place;
  private int passed;
  private @Nullable ByteBuffer link;
  private int cacheStart;
  private int cacheLength;

  /** The source gives the file from an offset on. */
  public IndexParser(LongFunction<InputStream> source, long size, boolean sha256)
      throws IOException {
    require(size >= HEADER && size <= MAX_SIZE);
    this.source = source;
    this.size = (int) size;
    this.hashSize = sha256 ? 32 : 20;
    this.rest = source.apply(0);
    this.in = ByteBuffer.allocate(Math.min(this.size, 4 * MAX_NAME)).limit(0);
    fill();
    require(in.getInt() == SIGNATURE);
    this.version = in.getInt();
    int count = in.getInt();
    require(version >= 2 && version <= 4 && count >= 0 && count <= (size - HEADER) / MIN_ENTRY);
    this.starts = new int[count];
  }

  /** Sees to it that the buffer has the whole of the next entry. */
  private void fill() throws IOException {
    if (in.remaining() < 2 * MAX_NAME && passed + in.limit() < size) {
      passed += in.position();
      in.compact();
      int wanted = Math.min(in.capacity(), size - passed) - in.position();
      require(rest.readNBytes(in.array(), in.position(), wanted) == wanted);
      in.position(in.position() + wanted).flip();
    }
  }

  static void require(boolean condition) throws IOException {
    if (!condition) {
      throw new IOException("a damaged index");
    }
  }

  public int count() {
    return starts.length;
  }

  /** The number of the entry that is next. */
  public int place() {
    return place;
  }

  /**
   * Reads one entry, and returns it if it is needed or wanted. So are the nameless ones, by which a
   * split index replaces shared ones.
   */
  public @Nullable IndexEntry next(Filter filter, boolean needed) throws IOException {
    try {
      fill();
      int start = in.position();
      int mode = in.getInt(start + 24);
      int flags = in.position(start + 40 + hashSize).getShort() & 0xffff;
      in.position(in.position() + ((flags & EXTENDED) == 0 ? 0 : 2));
      int fixed = in.position() - start;
      readName(start, flags);
      if (!needed && nameLength > 0 && !filter.mayWant(mode)) {
        return null;
      }
      String path = OsText.decode(name, 0, nameLength);
      require(path.indexOf(0) < 0);
      if (!needed && nameLength > 0 && !filter.wants(path, mode)) {
        return null;
      }
      return new IndexEntry(
          Arrays.copyOfRange(in.array(), start, start + fixed),
          hashSize,
          Arrays.copyOf(name, nameLength));
    } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new IOException("a damaged index", e);
    }
  }

  private void readName(int start, int flags) throws IOException {
    // Version 4 stores how much of the previous name to drop, and pads nothing.
    int kept = version == 4 ? nameLength - varint() : 0;
    starts[place++] = kept == 0 ? passed + start : 0;
    nameLength = Math.max(kept, flags & LONG_NAME);
    require(nameLength == (flags & LONG_NAME) || (flags & LONG_NAME) == LONG_NAME);
    in.get(name, kept, nameLength - kept);
    for (byte b; (b = in.get()) != 0; ) {
      require(nameLength >= LONG_NAME);
      name[nameLength++] = b;
    }
    if (version != 4) {
      in.position(start + ((in.position() - start + 7) & ~7));
    }
    if (nameLength >= LONG_NAME) {
      require(OsText.decode(name, 0, nameLength).indexOf(0) < 0);
    }
  }

  /** How a split index amends its shared one, whose name this has. */
  record Link(String shared, BitSet deleted, BitSet replaced) {}

  /** Call this after the last entry. Nothing that was read counts unless it succeeds. */
  public Optional<Link> finish() throws IOException {
    try {
      readExtensions();
      ByteBuffer body = link;
      byte[] hash = new byte[hashSize];
      if (body != null) {
        body.get(hash);
      }
      if (body == null || Arrays.equals(hash, new byte[hashSize])) {
        return Optional.empty();
      }
      BitSet deleted = body.hasRemaining() ? bitmap(body) : new BitSet();
      BitSet replaced = body.hasRemaining() ? bitmap(body) : new BitSet();
      return Optional.of(
          new Link("sharedindex." + HexFormat.of().formatHex(hash), deleted, replaced));
    } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new IOException("a damaged index", e);
    }
  }

  private void readExtensions() throws IOException {
    int at = passed + in.position();
    // With several threads, git finds the extensions from the file's end and the entries by a
    // table.
    int marker = size - hashSize - 32;
    require(
        marker < 0
            || part(marker, 4).getInt() != END_OF_ENTRIES
            || part(marker + 8, 4).getInt() == at);
    for (int count = 0; size - at > hashSize; count++) {
      ByteBuffer header = part(at, 8);
      int extension = header.getInt();
      int length = header.getInt();
      at += 8;
      require(length >= 0 && length <= size - at && count < MAX_EXTENSIONS);
      if (extension == LINK) {
        require(link == null);
        link = part(at, length);
      } else if (extension == CACHE_TREE) {
        cacheStart = at;
        cacheLength = length;
      } else if (extension == OFFSET_TABLE) {
        checkOffsets(part(at, length));
      }
      at += length;
    }
    require(size - at == hashSize);
  }

  /**
   * After {@link #finish}: the trees that git has noted for folders. Each has a name, a line that
   * starts with its count of entries, and an id unless that count is negative.
   */
  List<String> cachedTrees() throws IOException {
    String cache = new String(part(cacheStart, cacheLength).array(), ISO_8859_1);
    List<String> ids = new ArrayList<>();
    for (int at = 0; at < cache.length(); ) {
      int count = cache.indexOf(0, at) + 1;
      at = cache.indexOf('\n', count) + 1;
      require(count > 0 && at > 0);
      if (cache.charAt(count) != '-') {
        require(at + hashSize <= cache.length());
        ids.add(HexFormat.of().formatHex(cache.substring(at, at + hashSize).getBytes(ISO_8859_1)));
        at += hashSize;
      }
    }
    return ids;
  }

  private ByteBuffer part(int offset, int length) throws IOException {
    return ByteBuffer.wrap(source.apply(offset).readNBytes(length));
  }

  private void checkOffsets(ByteBuffer table) throws IOException {
    table.getInt(); // its version
    int first = 0;
    while (table.hasRemaining()) {
      require(table.getInt() == starts[first] && starts[first] != 0);
      int count = table.getInt();
      require(count > 0);
      first += count;
    }
    require(first == starts.length);
  }

  /** Whether a shared index has the hash that it is named for. Git takes that on trust. */
  static boolean isShared(String name, InputStream content, long size) throws IOException {
    String hash = name.substring(name.indexOf('.') + 1);
    MessageDigest digest = Digest.start(hash.length() == 64 ? "SHA-256" : "SHA-1");
    byte[] block = new byte[1 << 16];
    for (long left = size - hash.length() / 2; left > 0; ) {
      int count = content.read(block, 0, (int) Math.min(block.length, left));
      require(count > 0);
      digest.update(block, 0, count);
      left -= count;
    }
    return size > hash.length() / 2 && HexFormat.of().formatHex(digest.digest()).equals(hash);
  }

  public static boolean isShared(String name, byte[] content) {
    try {
      return isShared(name, new ByteArrayInputStream(content), content.length);
    } catch (IOException e) {
      return false;
    }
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
