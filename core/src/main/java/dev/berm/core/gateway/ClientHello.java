package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The unencrypted start of a TLS client's handshake.
 *
 * @param serverName as it was sent, which need not be a valid name
 * @param protocols those offered by ALPN
 */
public record ClientHello(Optional<String> serverName, List<String> protocols) {
  static final int MAX_SIZE = 64 << 10;
  private static final int HANDSHAKE = 22;
  private static final int SERVER_NAME = 0;
  private static final int PROTOCOLS = 16;

  /** Whether these first bytes, of which there is at least one, can be the start of TLS. */
  static boolean mayStart(byte[] bytes) {
    return bytes[0] == HANDSHAKE && (bytes.length < 2 || bytes[1] == 3);
  }

  /** Empty while more bytes are needed. A malformed hello is an IllegalArgumentException. */
  public static Optional<ClientHello> parse(byte[] bytes) {
    ByteBuffer records = ByteBuffer.wrap(bytes);
    ByteBuffer message = ByteBuffer.allocate(bytes.length);
    // A hello may be cut into any number of records, which is a known way past careless filters.
    while (records.remaining() >= 5
        && records.remaining() >= 5 + records.getChar(records.position() + 3)) {
      require(records.get() == HANDSHAKE && records.get() == 3);
      records.get();
      ByteBuffer fragment = vector(records, 2);
      require(fragment.hasRemaining());
      message.put(fragment);
      if (message.position() >= 4 && message.position() >= 4 + (message.getInt(0) & 0xffffff)) {
        require(message.flip().get() == 1);
        return Optional.of(read(vector(message, 3)));
      }
    }
    require(bytes.length < MAX_SIZE);
    return Optional.empty();
  }

  private static ClientHello read(ByteBuffer hello) {
    take(hello, 2 + 32); // version and random
    vector(hello, 1); // session
    vector(hello, 2); // ciphers
    vector(hello, 1); // compression
    ByteBuffer extensions = hello.hasRemaining() ? vector(hello, 2) : hello;
    require(!hello.hasRemaining());
    List<String> names = new ArrayList<>();
    List<String> protocols = new ArrayList<>();
    while (extensions.hasRemaining()) {
      int type = take(extensions, 2).getChar();
      ByteBuffer content = vector(extensions, 2);
      if (type == SERVER_NAME || type == PROTOCOLS) {
        ByteBuffer items = vector(content, 2);
        require(!content.hasRemaining());
        while (items.hasRemaining()) {
          require(type == PROTOCOLS || take(items, 1).get() == 0);
          (type == PROTOCOLS ? protocols : names)
              .add(ISO_8859_1.decode(vector(items, type == PROTOCOLS ? 1 : 2)).toString());
        }
      }
    }
    require(names.size() <= 1); // the server might choose the one that was not checked
    return new ClientHello(names.stream().findFirst(), List.copyOf(protocols));
  }

  private static ByteBuffer vector(ByteBuffer in, int lengthBytes) {
    int length = 0;
    for (ByteBuffer prefix = take(in, lengthBytes); prefix.hasRemaining(); ) {
      length = length << 8 | (prefix.get() & 0xff);
    }
    return take(in, length);
  }

  private static ByteBuffer take(ByteBuffer in, int length) {
    require(length <= in.remaining());
    ByteBuffer part = in.slice(in.position(), length);
    in.position(in.position() + length);
    return part;
  }

  private static void require(boolean condition) {
    if (!condition) {
      throw new IllegalArgumentException("the TLS hello is malformed or too large");
    }
  }
}
