package dev.berm.git.format;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.zip.InflaterInputStream;
import org.eclipse.jgit.internal.storage.pack.BinaryDelta;

/** One pack of git's objects and its index, read in place so that their size does not matter. */
public record Pack(FilePath indexPath, PackIndex index, Fd data) implements AutoCloseable {
  private static final int DELTA_BY_OFFSET = 6;
  private static final int DELTA_BY_NAME = 7;

  /** Git's own limit on a delta chain. It also ends a cycle. */
  private static final int MAX_DEPTH = 4095;

  public static Optional<Pack> open(FilePath indexPath, FilePath dataPath) {
    PackIndex index = null;
    try {
      index = PackIndex.open(indexPath);
      return Optional.of(new Pack(indexPath, index, openFile(dataPath)));
    } catch (IOException e) {
      Optional.ofNullable(index).ifPresent(PackIndex::close);
      return Optional.empty();
    }
  }

  static Fd openFile(FilePath path) throws IOException {
    Fd file = NoFollowFiles.open(path);
    if (Stat.of(file).kind() != Stat.Kind.FILE) {
      file.close();
      throw new IOException("not a regular file");
    }
    return file;
  }

  /**
   * Input is bounded by the output expected, since a stream can hold any number of empty blocks.
   */
  static InputStream inflate(Fd file, long start, long size) {
    return new InflaterInputStream(file.stream(start, 2 * size + 1024));
  }

  boolean lists(byte[] id) {
    try {
      return index.lists(id);
    } catch (IOException e) {
      return false;
    }
  }

  /** The content that the pack has for an id. The caller must verify its hash. */
  public Optional<byte[]> read(byte[] id, int maxSize) {
    try {
      long offset = index.offset(id);
      return offset < 0 ? Optional.empty() : Optional.of(unpack(offset, id.length, maxSize));
    } catch (IOException
        | IllegalArgumentException
        | IndexOutOfBoundsException
        | BufferUnderflowException
        | NegativeArraySizeException e) {
      return Optional.empty();
    }
  }

  private byte[] unpack(long start, int idLength, int maxSize) throws IOException {
    // A small object may be a delta of a larger one, but the whole chain has a budget.
    long largest = Math.min(4L * maxSize + (1 << 20), 1 << 30);
    long inflated = 0;
    Deque<byte[]> chain = new ArrayDeque<>();
    for (long offset = start; offset >= 0; ) {
      ByteBuffer header = at(data, offset, 64);
      int b = header.get();
      int type = b >> 4 & 7;
      long size = b & 15;
      for (int shift = 4; b < 0; shift += 7) {
        b = header.get();
        size |= (b & 0x7fL) << shift;
      }
      long base = -1;
      if (type == DELTA_BY_OFFSET) {
        base = offset - Varint.read(header);
      } else if (type == DELTA_BY_NAME) {
        byte[] id = new byte[idLength];
        header.get(id);
        base = index.offset(id);
      }
      inflated += size;
      require(size >= 0 && size <= largest && inflated <= largest && chain.size() <= MAX_DEPTH);
      try (InputStream in = inflate(data, offset + header.position(), size)) {
        chain.push(in.readNBytes((int) size));
      }
      offset = base;
    }
    byte[] content = chain.pop();
    long produced = 0;
    for (byte[] delta : chain) {
      long size = BinaryDelta.getResultSize(delta);
      produced += size;
      require(size >= 0 && size <= largest && produced <= 16 * largest);
      content = BinaryDelta.apply(content, delta);
    }
    require(content.length <= maxSize);
    return content;
  }

  private static void require(boolean withinBounds) throws IOException {
    if (!withinBounds) {
      throw new IOException("the object is too large");
    }
  }

  static ByteBuffer at(Fd file, long offset, int length) throws IOException {
    return ByteBuffer.wrap(file.stream(offset, length).readNBytes(length));
  }

  @Override
  public void close() {
    index.close();
    data.close();
  }
}
