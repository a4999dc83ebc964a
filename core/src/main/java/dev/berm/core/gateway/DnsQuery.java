package dev.berm.core.gateway;

import dev.berm.core.os.OsText;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.StringJoiner;

/** One DNS question, and the answers to it. The name is as it was sent, and may be invalid. */
@SuppressWarnings("ArrayRecordComponent")
public record DnsQuery(byte[] headerAndQuestion, String name, int type) {
  static final int TYPE_A = 1;
  private static final int HEADER = 12;
  private static final int SECONDS_TO_LIVE = 60;

  /** Empty unless the packet is a plain query with exactly one question. */
  public static Optional<DnsQuery> parse(byte[] packet) {
    if (packet.length < HEADER || (packet[2] & 0xf8) != 0 || packet[4] != 0 || packet[5] != 1) {
      return Optional.empty();
    }
    StringJoiner name = new StringJoiner(".");
    int at = HEADER;
    for (; at < packet.length && packet[at] != 0; at += packet[at] + 1) {
      int length = packet[at] & 0xff;
      if (length > 63 || at + length >= packet.length) {
        return Optional.empty();
      }
      // A dot inside a label must not pass for the end of one.
      name.add(OsText.decode(packet, at + 1, length).replace(".", "\\."));
    }
    if (at + 5 > packet.length) {
      return Optional.empty();
    }
    int type = ByteBuffer.wrap(packet).getChar(at + 1);
    return Optional.of(new DnsQuery(Arrays.copyOf(packet, at + 5), name.toString(), type));
  }

  public byte[] noSuchName() {
    return reply(3, new byte[0]);
  }

  /** The name exists. It has this IPv4 address, and no record of any other type. */
  public byte[] answer(byte[] address) {
    ByteBuffer record = ByteBuffer.allocate(16).putShort((short) (0xc000 | HEADER));
    record
        .putShort((short) TYPE_A)
        .putShort((short) 1)
        .putInt(SECONDS_TO_LIVE)
        .putShort((short) 4)
        .put(address);
    return reply(0, type == TYPE_A ? record.array() : new byte[0]);
  }

  private byte[] reply(int code, byte[] record) {
    ByteBuffer reply =
        ByteBuffer.allocate(headerAndQuestion.length + record.length)
            .put(headerAndQuestion)
            .put(record);
    reply.put(2, (byte) (0x84 | (headerAndQuestion[2] & 1))).put(3, (byte) (0x80 | code));
    return reply.putShort(6, (short) (record.length > 0 ? 1 : 0)).putInt(8, 0).array();
  }
}
