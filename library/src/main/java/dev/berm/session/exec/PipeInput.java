package dev.berm.session.exec;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A command's output. When the command ends, the rest is kept in memory, as the JDK does. */
final class PipeInput extends InputStream {
  private static final int SLICE_MILLIS = 100;
  private static final int CHUNK = 1 << 16;
  private static final int MAX_REST = 1 << 21;

  private final Fd pipe;
  private @Nullable InputStream rest;

  PipeInput(Fd pipe) {
    this.pipe = pipe;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, into.length);
    while (true) {
      synchronized (this) {
        if (rest != null || length == 0) {
          return rest == null ? 0 : rest.read(into, offset, length);
        }
        int count = pipe.readNow(into, offset, Math.min(length, CHUNK));
        if (count >= 0) {
          return count == 0 ? -1 : count;
        }
      }
      // With a timeout, since close() by another thread does not wake poll.
      Poll.one(pipe, Poll.READ, SLICE_MILLIS);
    }
  }

  @Override
  public synchronized int available() throws IOException {
    return rest == null ? pipe.available() : rest.available();
  }

  /** Takes what is waiting, and returns the pipe if some process can still write to it. */
  synchronized Optional<Fd> detach() {
    if (rest != null) {
      return Optional.empty();
    }
    ByteArrayOutputStream left = new ByteArrayOutputStream();
    byte[] part = new byte[1 << 13];
    int count = 0;
    try {
      while (left.size() < MAX_REST && (count = pipe.readNow(part, 0, part.length)) > 0) {
        left.write(part, 0, count);
      }
    } catch (Errno e) {
      count = 0;
    }
    rest = new ByteArrayInputStream(left.toByteArray());
    return count == 0 ? Optional.empty() : Optional.of(pipe);
  }

  @Override
  public synchronized void close() throws IOException {
    if (rest == null) {
      pipe.close();
    }
    rest = InputStream.nullInputStream();
    rest.close();
  }
}
