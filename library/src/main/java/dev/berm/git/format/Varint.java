package dev.berm.git.format;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Git's offset encoding of a number, as in pack deltas, version 4 indexes and reftables. */
final class Varint {
  private Varint() {}

  static long read(ByteBuffer in) throws IOException {
    int b = in.get();
    long value = b & 0x7f;
    while (b < 0) {
      if (value >= 1L << 55) {
        throw new IOException("a number that is too large");
      }
      b = in.get();
      value = ((value + 1) << 7) | (b & 0x7f);
    }
    return value;
  }

  static void write(ByteArrayOutputStream out, long value) {
    byte[] bytes = new byte[10];
    int at = bytes.length - 1;
    bytes[at] = (byte) (value & 0x7f);
    for (long rest = value >>> 7; rest != 0; rest >>>= 7) {
      bytes[--at] = (byte) (0x80 | (--rest & 0x7f));
    }
    out.write(bytes, at, bytes.length - at);
  }
}
