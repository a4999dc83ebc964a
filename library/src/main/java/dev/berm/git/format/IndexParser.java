package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.OsText;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.LongFunction;
import java.util.function.Predicate;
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

  /**
   * Chooses the entries to keep. The mode is tested first, as decoding names is most of the work.
   */
  public record Filter(IntPredicate mode, Predicate<String> path) {}

  private final LongFunction<InputStream> source;
  private final int size;
  private final int hashSize;
  private final int version;
  private final InputStream rest;

  /** A part of the file, so that an index of any size takes little memory. */
  private final ByteBuffer in;

  private final byte[] name = new byte[MAX_NAME];
  private int nameLength;

  /** The offset of each entry, or 0 if its name is compressed against the previous one. */
  private final int[] starts;

  private int position;
  private int bufferOffset;
  private @Nullable ByteBuffer link;
  private int cacheStart;
  private int cacheLength;

  /** The source gives the file from an offset on. */
  public IndexParser(LongFunction<InputStream> source, long size, ObjectFormat format)
      throws IOException {
    require(size >= HEADER && size <= MAX_SIZE);
    this.source = source;
    this.size = (int) size;
    this.hashSize = format.hashSize;
    this.rest = source.apply(0);
    this.in = ByteBuffer.allocate(Math.min(this.size, 4 * MAX_NAME)).limit(0);
    fill();
    require(in.getInt() == SIGNATURE);
    this.version = in.getInt();
    int count = in.getInt();
    require(version >= 2 && version <= 4 && count >= 0 && count <= (size - HEADER) / MIN_ENTRY);
    this.starts = new int[count];
  }

  /** Refills the buffer so that it contains the whole of the next entry. */
  private void fill() throws IOException {
    if (in.remaining() < 2 * MAX_NAME && bufferOffset + in.limit() < size) {
      bufferOffset += in.position();
      in.compact();
      int wanted = Math.min(in.capacity(), size - bufferOffset) - in.position();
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

  /** The position of the next entry. */
  public int position() {
    return position;
  }

  /**
   * Reads one entry. Returns it if it is needed, passes the filter, or has no name: a split index
   * replaces shared entries with nameless ones.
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
      if (!needed && nameLength > 0 && !filter.mode.test(mode)) {
        return null;
      }
      String path = OsText.decode(name, 0, nameLength);
      require(path.indexOf(0) < 0);
      if (!needed && nameLength > 0 && !filter.path.test(path)) {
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
    long dropped = version == 4 ? Varint.read(in) : nameLength;
    require(dropped <= nameLength);
    int kept = nameLength - (int) dropped;
    starts[position++] = kept == 0 ? bufferOffset + start : 0;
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

  /** The link extension: the shared index's file name, and what this index changes in it. */
  record Link(String shared, BitSet deleted, BitSet replaced) {}

  /** Reads the extensions, after the last entry. The entries are valid only if this succeeds. */
  public Optional<Link> finish() throws IOException {
    try {
      readExtensions();
      ByteBuffer body = link == null ? ByteBuffer.allocate(hashSize) : link;
      byte[] hash = new byte[hashSize];
      body.get(hash);
      if (Arrays.equals(hash, new byte[hashSize])) {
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
    int at = bufferOffset + in.position();
    // With index.threads, git finds the extensions through EOIE and the entries through IEOT. Both
    // must agree with a sequential read.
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
   * After {@link #finish}: the ids in the cache tree. Each record has a name, a line that starts
   * with its count of entries, and an id unless that count is negative.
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

  /**
   * Whether a shared index has the hash in its name, which git does not verify. The function opens
   * the file's first bytes.
   */
  static boolean isShared(String name, long size, LongFunction<InputStream> body)
      throws IOException {
    String hash = name.substring(name.indexOf('.') + 1);
    long hashed = size - hash.length() / 2;
    return hashed > 0
        && HexFormat.of().formatHex(ObjectFormat.ofId(hash).hash(body.apply(hashed))).equals(hash);
  }

  public static boolean isShared(String name, byte[] content) {
    try {
      return isShared(
          name, content.length, size -> new ByteArrayInputStream(content, 0, (int) size));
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
}
