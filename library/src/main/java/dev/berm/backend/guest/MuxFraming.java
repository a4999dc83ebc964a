package dev.berm.backend.guest;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** The byte stream to a guest, whose every packet may be hostile. wire.h describes the format. */
final class MuxFraming {
  /** The largest content that a guest may send. */
  static final int PIECE = 1 << 16;

  private static final int LENGTH_BITS = 24;

  /** In the order of wire.h. */
  enum Type {
    DATA,
    /** No more data comes this way. */
    END,
    /** The lane is gone. For lane 0, so is every process. */
    CLOSE,
    /** So many more bytes may be sent. */
    CREDIT,
    /** A request or a reply on a channel. */
    MESSAGE,
    /** Opens a channel to a new warden. */
    WARDEN,
    /** A terminal's settings. */
    MODES,
    SIZE,
    /** Opens a lane at an address and port of the guest's loopback. */
    LISTEN,
    CONNECT,
    /** The guest has opened a lane, for a connection to the listener that it names. */
    ACCEPTED,
    /** A DNS query or answer, after its sender's address. */
    LOOKUP,
    /** One of the first process's own, which are those of an image. */
    VARIABLE
  }

  @SuppressWarnings("ArrayRecordComponent")
  record Packet(int lane, Type type, byte[] content) {
    int number() throws IOException {
      if (content.length != 4) {
        throw new IOException("a packet holds no number");
      }
      return ByteBuffer.wrap(content).order(ByteOrder.nativeOrder()).getInt();
    }
  }

  private static final List<Type> TYPES = List.of(Type.values());

  private final Fd socket;

  MuxFraming(Fd socket) {
    this.socket = socket;
  }

  /** The thread that receives must never send: the guest does not read while it writes. */
  Packet receive() throws IOException {
    ByteBuffer header = ByteBuffer.wrap(read(8)).order(ByteOrder.nativeOrder());
    int type = header.getInt(4) >>> LENGTH_BITS;
    int length = header.getInt(4) & ((1 << LENGTH_BITS) - 1);
    if (type >= TYPES.size() || length > PIECE) {
      throw new IOException("the guest has sent something that is no packet");
    }
    return new Packet(header.getInt(0), TYPES.get(type), read(length));
  }

  private byte[] read(int length) throws IOException {
    byte[] bytes = socket.readUpTo(length);
    if (bytes.length < length) {
      throw new EOFException();
    }
    return bytes;
  }

  /** If the guest has gone, the thread that receives will notice. */
  synchronized void send(int lane, Type type, byte[] content) {
    ByteBuffer packet = ByteBuffer.allocate(8 + content.length).order(ByteOrder.nativeOrder());
    packet.putInt(lane).putInt(TYPES.indexOf(type) << LENGTH_BITS | content.length).put(content);
    try {
      if (content.length >> LENGTH_BITS != 0) {
        throw new Errno(Errno.E2BIG);
      }
      socket.write(packet.array());
    } catch (Errno _) {
      endOutput();
    }
  }

  void send(int lane, Type type) {
    send(lane, type, new byte[0]);
  }

  void send(int lane, Type type, int number) {
    send(lane, type, ByteBuffer.allocate(4).order(ByteOrder.nativeOrder()).putInt(number).array());
  }

  /** The guest then exits, but for a machine, which cannot tell. */
  void endOutput() {
    synchronized (socket) {
      Sockets.endOutput(socket);
    }
  }

  /** Wakes every thread that waits on it. */
  void hangUp() {
    synchronized (socket) {
      Sockets.end(socket);
    }
  }

  synchronized void close() {
    socket.close();
  }
}
