package dev.berm.sys;

import dev.berm.text.OsText;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Native memory for the arguments of one call. Nothing may use it once this is closed. */
final class Memory implements AutoCloseable {
  private static final byte[] NOTHING = {};

  /** Zeroed bytes in native order, and their address. */
  static final class Block {
    private final long address;
    private final int size;
    private final @Nullable Block previous;
    private @Nullable ByteBuffer view;

    private Block(long address, int size, @Nullable Block previous) {
      this.address = address;
      this.size = size;
      this.previous = previous;
    }

    long address() {
      return address;
    }

    ByteBuffer bytes() {
      if (view == null) {
        view = Native.view(address, size).order(ByteOrder.nativeOrder());
      }
      return view;
    }

    byte[] copy(int offset, int length) {
      byte[] copy = new byte[length];
      bytes().get(offset, copy);
      return copy;
    }
  }

  private @Nullable Block last;

  private Block allocate(int size, byte[] content) {
    long address = Native.allocate(size, content);
    if (address == 0) {
      throw new OutOfMemoryError("no native memory is left");
    }
    last = new Block(address, size, last);
    return last;
  }

  Block block(int size) {
    return allocate(size, NOTHING);
  }

  /** The content, followed by a NUL. */
  Block bytes(byte[] content) {
    return allocate(content.length, content);
  }

  Block integer(int value) {
    Block block = block(4);
    block.bytes().putInt(0, value);
    return block;
  }

  long string(Object text) {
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
