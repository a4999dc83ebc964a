package dev.berm.sys;

import dev.berm.text.OsText;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Native memory for the arguments of one call. */
final class Memory implements AutoCloseable {
  /** Zeroed bytes in native order, and their address. */
  record Block(long address, ByteBuffer bytes) {
    byte[] copy(int offset, int length) {
      byte[] copy = new byte[length];
      bytes.get(offset, copy);
      return copy;
    }
  }

  private final Arena arena = Arena.ofConfined();

  Block block(int size) {
    MemorySegment segment = arena.allocate(Math.max(size, 1), 8);
    return new Block(segment.address(), segment.asByteBuffer().order(ByteOrder.nativeOrder()));
  }

  Block bytes(byte[] content) {
    Block block = block(content.length + 1);
    block.bytes.put(0, content);
    return block;
  }

  Block integer(int value) {
    Block block = block(4);
    block.bytes.putInt(0, value);
    return block;
  }

  long string(Object text) {
    return bytes(OsText.encode(text.toString())).address;
  }

  /** An array of strings that ends with a null pointer. */
  long strings(List<String> texts) {
    Block array = block(8 * (texts.size() + 1));
    texts.forEach(text -> array.bytes.putLong(string(text)));
    return array.address;
  }

  @Override
  public void close() {
    arena.close();
  }
}
