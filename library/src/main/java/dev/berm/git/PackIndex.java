package dev.berm.git;

import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The ids that a pack claims to hold, and where. Only version 2, git's default since 2008. */
public final class PackIndex implements AutoCloseable {
  private static final long VERSION_2 = 0xff744f63_00000002L;
  private static final int IDS = 8 + 256 * 4;

  private final Fd file;
  private final int count;
  private final int idLength;

  private PackIndex(Fd file) throws IOException {
    this.file = file;
    ByteBuffer header = Pack.at(file, 0, IDS);
    if (header.limit() < IDS || header.getLong() != VERSION_2 || header.getInt(IDS - 4) < 0) {
      throw new IOException("not a pack index of version 2");
    }
    count = header.getInt(IDS - 4);
    // No size fits both hashes, so one file cannot be read as two different lists of ids.
    long size = Stat.of(file).size();
    idLength = size >= leastSize(32) ? 32 : 20;
    if (size < leastSize(idLength) || size > leastSize(idLength) + 8L * count) {
      throw new IOException("the pack index has the wrong size");
    }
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

  private long position(byte[] id) throws IOException {
    for (long low = 0, high = id.length == idLength ? count : 0; low < high; ) {
      long middle = (low + high) / 2;
      int order =
          Arrays.compareUnsigned(id, Pack.at(file, IDS + middle * idLength, idLength).array());
      if (order == 0) {
        return middle;
      }
      low = order > 0 ? middle + 1 : low;
      high = order < 0 ? middle : high;
    }
    return -1;
  }

  /** Gives {@link #count} ids, one after the other. Git sorts them; a forged index need not. */
  public interface Cursor {
    byte[] next() throws IOException;
  }

  public Cursor ids() {
    InputStream in = new BufferedInputStream(file.stream(IDS, (long) count * idLength), 1 << 16);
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
