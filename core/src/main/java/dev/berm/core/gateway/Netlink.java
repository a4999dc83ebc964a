package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A batch of requests to the kernel's network configuration. */
final class Netlink {
  private static final int REQUEST = 1;
  private static final int ACKNOWLEDGE = 4;
  private static final int CREATE = 0x400 | 0x800; // and append
  private static final int HEADER = 16;

  private final ByteArrayOutputStream batch = new ByteArrayOutputStream();
  private int answers;

  /** Adds a request that makes something, and that the kernel answers. */
  Netlink create(int type, byte[]... parts) {
    answers++;
    return add(type, REQUEST | ACKNOWLEDGE | CREATE, parts);
  }

  /** Adds a message that gets no answer unless it fails. */
  Netlink mark(int type, byte[]... parts) {
    return add(type, REQUEST, parts);
  }

  private Netlink add(int type, int flags, byte[]... parts) {
    byte[] body = join(parts);
    batch.writeBytes(
        buffer(HEADER)
            .putInt(HEADER + body.length)
            .putShort((short) type)
            .putShort((short) flags)
            .array());
    batch.writeBytes(body);
    return this;
  }

  void send(Fd socket) throws IOException {
    Sockets.send(socket, batch.toByteArray(), buffer(12).putShort((short) Sockets.NETLINK).array());
    // The kernel has answered by the time that sendto(2) returns.
    for (int i = 0; i < answers; i++) {
      byte[] answer =
          Sockets.receive(socket, 64)
              .orElseThrow(() -> new IOException("the kernel did not answer"))
              .content();
      int error = ByteBuffer.wrap(answer).order(ByteOrder.nativeOrder()).getInt(HEADER);
      if (error != 0) {
        throw new Errno(-error);
      }
    }
  }

  static ByteBuffer buffer(int size) {
    return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
  }

  /** Its head is little-endian, as are all the machines that Berm runs on. */
  static byte[] attribute(int type, byte[]... parts) {
    byte[] value = join(parts);
    int length = 4 + value.length;
    byte[] head = {(byte) length, (byte) (length >> 8), (byte) type, (byte) (type >> 8)};
    return join(head, value, new byte[-length & 3]);
  }

  static byte[] nested(int type, byte[]... attributes) {
    return attribute(type | 0x8000, attributes);
  }

  static byte[] text(int type, String value) {
    return attribute(type, (value + "\0").getBytes(US_ASCII));
  }

  /** In network byte order, as netfilter wants its numbers. */
  static byte[] number(int type, int value) {
    return attribute(
        type,
        new byte[] {(byte) (value >> 24), (byte) (value >> 16), (byte) (value >> 8), (byte) value});
  }

  static byte[] join(byte[]... parts) {
    int size = 0;
    for (byte[] part : parts) {
      size += part.length;
    }
    byte[] all = new byte[size];
    size = 0;
    for (byte[] part : parts) {
      System.arraycopy(part, 0, all, size, part.length);
      size += part.length;
    }
    return all;
  }
}
