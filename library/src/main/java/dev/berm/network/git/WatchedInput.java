package dev.berm.network.git;

import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import dev.berm.git.transport.PktLine;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.Optional;

/** Reads a descriptor with no buffer, and gives up when a check fails while it waits. */
final class WatchedInput extends InputStream {
  static final int POLL_MILLIS = 200;

  /** Throws once the wait has lost its purpose. */
  interface Check {
    void run() throws IOException;
  }

  private final Fd fd;
  private final Check check;

  WatchedInput(Fd fd, Check check) {
    this.fd = fd;
    this.check = check;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    while (!Poll.one(fd, Poll.READ, POLL_MILLIS)) {
      check.run();
    }
    int count = fd.read(into, offset, length);
    return count == 0 ? -1 : count;
  }

  /** A line of gitremote-helpers(7), without its newline. Empty at the end of the stream. */
  Optional<String> readLine() throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    for (int next = read(); next != '\n'; next = read()) {
      if (next < 0) {
        return Optional.empty();
      }
      if (line.size() == PktLine.MAX_CONTENT) {
        throw new ProtocolException("a line is too long");
      }
      line.write(next);
    }
    return Optional.of(OsText.decode(line.toByteArray()));
  }
}
