package dev.berm.core.os;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Native memory for the arguments of one call. Nothing may use it once this is closed. */
public final class NativeMemory implements AutoCloseable {
  private static final byte[] NOTHING = {};

  /** Zeroed bytes in native order, and their address. */
  public static final class Block {
    private final long address;
    private final int size;
    private final @Nullable Block previous;
    private @Nullable ByteBuffer view;

    private Block(long address, int size, @Nullable Block previous) {
      this.address = address;
      this.size = size;
      this.previous = previous;
    }

    public long address() {
      return address;
    }

    public ByteBuffer bytes() {
      if (view == null) {
        view = Native.view(address, size).order(ByteOrder.nativeOrder());
      }
      return view;
    }

    public byte[] copy(int offset, int length) {
      byte[] copy = new byte[length];
      copyTo(offset, copy, 0, length);
      return copy;
    }

    /** Unlike {@link #bytes}, this is fast in the interpreter too. */
    void copyTo(int offset, byte[] into, int at, int length) {
      Native.copy(address + Objects.checkFromIndexSize(offset, length, size), into, at, length);
    }
  }

  private @Nullable Block last;

  private Block keep(long address, int size) {
    if (address == 0) {
      throw new OutOfMemoryError("no native memory is left");
    }
    last = new Block(address, size, last);
    return last;
  }

  public Block block(int size) {
    return keep(Native.allocate(size, NOTHING), size);
  }

  /** The content, followed by a NUL. */
  public Block bytes(byte[] content) {
    return keep(Native.allocate(content.length, content), content.length);
  }

  /** A structure whose members all take eight bytes. */
  public Block longs(long... members) {
    return keep(Native.allocateLongs(members), 8 * members.length);
  }

  public Block integer(int value) {
    return keep(Native.allocateLongs(new long[] {value}), 4); // little-endian
  }

  public long string(Object text) {
    return bytes(OsText.encode(text.toString())).address;
  }

  /** An array of strings that ends with a null pointer. */
  long strings(List<String> texts) {
    Block array = block(8 * (texts.size() + 1));
    texts.forEach(text -> array.bytes().putLong(string(text)));
    return array.address;
  }

  @Override
  public void close() {
    for (; last != null; last = last.previous) {
      Native.free(last.address);
    }
  }
}
