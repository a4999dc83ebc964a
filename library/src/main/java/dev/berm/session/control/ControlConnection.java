package dev.berm.session.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.state.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;

/**
 * One conversation on a run's control socket. The run greets, the client sends one request, and the
 * run replies. Each message is a line of JSON with a version.
 *
 * <p>The greeting keeps a request from lying in the socket of a suspended run, to take effect long
 * after its sender reported failure.
 */
final class ControlConnection implements AutoCloseable {
  private static final int VERSION = 1;
  private static final int MAX_MESSAGE = 64 << 10;

  private final Fd socket;

  ControlConnection(Fd socket) {
    this.socket = socket;
  }

  static FilePath socketOf(RunLog run) {
    return run.file().parent().child("control");
  }

  void send(Map<String, Object> fields) throws IOException {
    Map<String, Object> message = Json.object("version", VERSION);
    message.putAll(fields);
    socket.write((Json.write(message) + "\n").getBytes(UTF_8));
  }

  Map<String, Object> receive(int millis) throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    byte[] part = new byte[4096];
    int count;
    do {
      if (!Poll.one(socket, Poll.READ, millis)) {
        throw new Errno(Errno.ETIMEDOUT);
      }
      count = socket.read(part, 0, part.length);
      line.write(part, 0, count);
      if (count == 0 || line.size() > MAX_MESSAGE) {
        throw new IOException("the message is cut short or too long");
      }
    } while (part[count - 1] != '\n');
    Map<String, Object> message = Json.readObject(line.toByteArray());
    if (!Objects.equals(message.get("version"), VERSION)) {
      throw new BermException(
          "the run and this command speak different versions of the control protocol; use the Berm that started the run");
    }
    return message;
  }

  static String text(Map<?, ?> message, String key) throws IOException {
    if (message.get(key) instanceof String text) {
      return text;
    }
    throw new IOException("the message has no text \"" + key + '"');
  }

  static int number(Map<?, ?> message, String key) throws IOException {
    if (message.get(key) instanceof Integer number) {
      return number;
    }
    throw new IOException("the message has no number \"" + key + '"');
  }

  @Override
  public void close() {
    socket.close();
  }
}
