package dev.berm.backend;

import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Rights;
import dev.berm.sys.Sockets;
import dev.berm.text.OsText;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The supervisor's end of a control channel to berm-init. channel.h describes the format. */
final class Channel implements AutoCloseable {
  private static final int MAX_REPLY = 256;

  /** An answer or an event. */
  record Message(String name, int value, String detail, List<Fd> fds) {}

  private final Fd socket;

  Channel(Fd socket) {
    this.socket = socket;
  }

  /** Sends a request, and returns the descriptors that come with its answer. */
  List<Fd> ask(List<Fd> fds, Object... words) throws IOException {
    send(fds, words);
    return answer();
  }

  synchronized void send(List<Fd> fds, Object... words) throws Errno {
    StringBuilder text = new StringBuilder("....");
    for (Object word : words) {
      text.append(word).append('\0');
    }
    byte[] bytes = OsText.encode(text.toString());
    ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).putInt(bytes.length - 4);
    Rights.send(socket, bytes, fds);
  }

  List<Fd> answer() throws IOException {
    Message reply = receive().orElseThrow(() -> new IOException("berm-init ended early"));
    if (!reply.name.equals("ok")) {
      throw new Errno(reply.value, reply.detail);
    }
    return reply.fds;
  }

  /** Empty once the other end is gone. */
  Optional<Message> receive() throws IOException {
    List<Fd> fds = new ArrayList<>();
    byte[] header = Rights.receive(socket, 4, fds);
    if (header.length < 4) {
      return Optional.empty();
    }
    int length = ByteBuffer.wrap(header).order(ByteOrder.nativeOrder()).getInt();
    List<String> words =
        OsText.words(Rights.receive(socket, Math.clamp(length, 1, MAX_REPLY), fds));
    if (words.size() != 3) {
      throw new IOException("berm-init does not match this Berm");
    }
    return Optional.of(
        new Message(words.get(0), Integer.parseInt(words.get(1)), words.get(2), fds));
  }

  /** Makes the other end exit. Any thread may call this. */
  synchronized void hangUp() {
    Sockets.end(socket);
  }

  @Override
  public synchronized void close() {
    socket.close();
  }
}
