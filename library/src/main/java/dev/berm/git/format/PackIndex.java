package dev.berm.git.format;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A pack's .idx file, in version 2 (git's default since 2008). It also reads the ids, but not the
 * offsets, of a multi-pack-index, which can list objects that no .idx does.
 */
public final class PackIndex implements AutoCloseable {
  static final long VERSION_2 = 0xff744f63_00000002L;
  private static final int IDS = 8 + 256 * 4;
  private static final int MULTI_PACK = 0x4d494458; // MIDX
  private static final int ID_CHUNK = 0x4f49444c; // OIDL
  private static final int CHUNK_ROW = 12;
  private static final int READ_AT_ONCE = 64;
  private static final int MAX_PIVOTS = 1 << 13;

  private final Map<Long, byte[]> pivots = new ConcurrentHashMap<>();
  private final Fd file;
  private final int count;
  private final int idLength;
  private final long idsStart;

  private PackIndex(Fd file) throws IOException {
    this.file = file;
    ByteBuffer header = Pack.at(file, 0, IDS);
    if (header.limit() == IDS && header.getInt(0) == MULTI_PACK) {
      int row = rowOfIds(header);
      idLength = header.get(5) == 2 ? 32 : 20;
      idsStart = header.getLong(row + 4);
      long end = header.getLong(row + CHUNK_ROW + 4);
      if (idsStart < 0
          || end < idsStart
          || end > Math.min(Stat.of(file).size(), Integer.MAX_VALUE)) {
        throw new IOException("the multi-pack index has the wrong size");
      }
      count = (int) ((end - idsStart) / idLength);
      return;
    }
    idsStart = IDS;
    if (header.limit() < IDS || header.getLong() != VERSION_2 || header.getInt(IDS - 4) < 0) {
      throw new IOException("not a pack index of version 2");
    }
    count = header.getInt(IDS - 4);
    // No file size is valid for both hashes, so the file cannot be read as two lists of ids.
    long size = Stat.of(file).size();
    idLength = size >= leastSize(32) ? 32 : 20;
    if (size < leastSize(idLength) || size > leastSize(idLength) + 8L * count) {
      throw new IOException("the pack index has the wrong size");
    }
  }

  /** Git uses the first OIDL row of the chunk table. */
  private static int rowOfIds(ByteBuffer header) throws IOException {
    int end = Math.min(CHUNK_ROW * (1 + Byte.toUnsignedInt(header.get(6))), IDS - 2 * CHUNK_ROW);
    for (int row = CHUNK_ROW; row < end; row += CHUNK_ROW) {
      if (header.getInt(row) == ID_CHUNK) {
        return row;
      }
    }
    throw new IOException("the multi-pack index lists no ids");
  }

  /** Whether git finds objects by a file of this name in its folder of packs. */
  public static boolean isIndex(String name) {
    return name.endsWith(".idx") || name.equalsIgnoreCase("multi-pack-index");
  }

  private long leastSize(int hashLength) {
    return IDS + count * (hashLength + 8L) + 2L * hashLength;
  }

  public static PackIndex open(FilePath path) throws IOException {
    Fd file = Pack.openFile(path);
    try {
      return new PackIndex(file);
    } catch (IOException e) {
      file.close();
      throw e;
    }
  }

  public int count() {
    return count;
  }

  public boolean lists(byte[] id) throws IOException {
    return position(id) >= 0;
  }

  /** Where an object starts in the pack, or a negative number. */
  long offset(byte[] id) throws IOException {
    long position = position(id);
    if (position < 0) {
      return -1;
    }
    long offsets = IDS + count * (idLength + 4L);
    int offset = Pack.at(file, offsets + position * 4, 4).getInt();
    return offset >= 0
        ? offset
        : Pack.at(file, offsets + count * 4L + (offset & 0x7fffffff) * 8L, 8).getLong();
  }

  /** A binary search that caches its first pivots, and reads the last ids in one call. */
  private long position(byte[] id) throws IOException {
    long low = 0;
    long high = id.length == idLength ? count : 0;
    while (high - low > READ_AT_ONCE) {
      long middle = (low + high) / 2;
      byte[] pivot = pivots.get(middle);
      if (pivot == null) {
        pivot = Pack.at(file, idsStart + middle * idLength, idLength).array();
        if (pivots.size() < MAX_PIVOTS) {
          pivots.put(middle, pivot);
        }
      }
      if (Arrays.compareUnsigned(id, pivot) < 0) {
        high = middle;
      } else {
        low = middle;
      }
    }
    byte[] ids = Pack.at(file, idsStart + low * idLength, (int) (high - low) * idLength).array();
    for (int at = 0; at + idLength <= ids.length; at += idLength) {
      if (Arrays.equals(ids, at, at + idLength, id, 0, idLength)) {
        return low + at / idLength;
      }
    }
    return -1;
  }

  /** Gives {@link #count} ids, one after the other. Git sorts them; a forged index need not. */
  public interface Cursor {
    byte[] next() throws IOException;
  }

  public Cursor ids() {
    InputStream in =
        new BufferedInputStream(file.stream(idsStart, (long) count * idLength), 1 << 16);
    return () -> {
      byte[] id = new byte[idLength];
      if (in.readNBytes(id, 0, idLength) < idLength) {
        throw new EOFException("the pack index has shrunk");
      }
      return id;
    };
  }

  @Override
  public void close() {
    file.close();
  }
}
