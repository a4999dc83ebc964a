package dev.berm.core.linux;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.core.os.Sockets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Messages of words and descriptors on a Unix socket. channel.h describes the format. */
public final class MessageFraming implements AutoCloseable {
  /** One message. Its receiver owns the descriptors. */
  public record Frame(List<String> words, List<Fd> fds) {}

  private final Fd socket;

  public MessageFraming(Fd socket) {
    this.socket = socket;
  }

  /** For polling. */
  public Fd socket() {
    return socket;
  }

  public synchronized void send(List<Fd> fds, Object... words) throws Errno {
    StringBuilder text = new StringBuilder("....");
    for (Object word : words) {
      text.append(word).append('\0');
    }
    byte[] bytes = OsText.encode(text.toString());
    ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).putInt(bytes.length - 4);
    ScmRights.send(socket, bytes, fds);
  }

  /** Empty once the other end is gone. */
  public Optional<Frame> receive(int maxSize) throws IOException {
    List<Fd> fds = new ArrayList<>();
    try {
      byte[] header = ScmRights.receive(socket, 4, fds);
      if (header.length < 4) {
        fds.forEach(Fd::close);
        return Optional.empty();
      }
      int length = ByteBuffer.wrap(header).order(ByteOrder.nativeOrder()).getInt();
      byte[] text = length < 1 || length > maxSize ? null : ScmRights.receive(socket, length, fds);
      if (text == null || text.length < length || text[length - 1] != 0) {
        throw new IOException("a message is cut short or too long");
      }
      return Optional.of(new Frame(OsText.words(text), fds));
    } catch (IOException e) {
      fds.forEach(Fd::close);
      throw e;
    }
  }

  /** Ends both directions. Any thread may call this. */
  public synchronized void hangUp() {
    Sockets.end(socket);
  }

  public synchronized void endOutput() {
    Sockets.endOutput(socket);
  }

  @Override
  public synchronized void close() {
    socket.close();
  }
}
