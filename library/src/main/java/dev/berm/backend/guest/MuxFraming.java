package dev.berm.backend.guest;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** The byte stream to a guest, whose every packet may be hostile. framing.h has the format. */
final class MuxFraming {
  /** The largest content that a guest may send. */
  static final int MAX_CONTENT = 1 << 16;

  private static final int LENGTH_BITS = 24;

  /** In the order of framing.h. */
  enum Type {
    DATA,
    /** No more data comes this way. */
    END,
    /** The stream is closed. For stream 0, every process of the guest has exited. */
    CLOSE,
    /** The number of further bytes that may be sent. */
    CREDIT,
    /** A request or a reply on a channel. */
    MESSAGE,
    /** Opens a channel to a new reaper. */
    REAPER,
    /** A terminal's settings. */
    MODES,
    SIZE,
    /** Listens at an address and port of the guest's loopback, or at a Unix socket's path. */
    LISTEN,
    CONNECT,
    /** The guest has opened a stream, for a connection: the listener, then SO_ORIGINAL_DST. */
    ACCEPTED,
    /** A DNS query or answer, after its sender's address. */
    LOOKUP,
    /** One of init's environment variables, which come from the image. */
    VARIABLE
  }

  @SuppressWarnings("ArrayRecordComponent")
  record Packet(int stream, Type type, byte[] content) {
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
    if (type >= TYPES.size() || length > MAX_CONTENT) {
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
  synchronized void send(int stream, Type type, byte[] content) {
    ByteBuffer packet = ByteBuffer.allocate(8 + content.length).order(ByteOrder.nativeOrder());
    packet.putInt(stream).putInt(TYPES.indexOf(type) << LENGTH_BITS | content.length).put(content);
    try {
      if (content.length >> LENGTH_BITS != 0) {
        throw new Errno(Errno.E2BIG);
      }
      socket.write(packet.array());
    } catch (Errno _) {
      endOutput();
    }
  }

  void send(int stream, Type type) {
    send(stream, type, new byte[0]);
  }

  void send(int stream, Type type, int number) {
    send(
        stream, type, ByteBuffer.allocate(4).order(ByteOrder.nativeOrder()).putInt(number).array());
  }

  /** The guest then exits, except a virtual machine, whose serial port shows no EOF. */
  void endOutput() {
    synchronized (socket) {
      Sockets.endOutput(socket);
    }
  }

  /** Wakes every thread that is blocked on the socket. */
  void hangUp() {
    synchronized (socket) {
      Sockets.end(socket);
    }
  }

  synchronized void close() {
    socket.close();
  }
}
