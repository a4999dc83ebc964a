package dev.berm.session.exec;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.os.Tty;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Objects;

/** A command's input. Another thread may close it while one waits for room. */
final class PipeOutput extends OutputStream {
  private static final int SLICE_MILLIS = 100;
  private static final int CHUNK = 1 << 16;

  private final Fd pipe;

  PipeOutput(Fd pipe) {
    this.pipe = pipe;
  }

  @Override
  public void write(int one) throws IOException {
    write(new byte[] {(byte) one}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    for (int done = 0; done < length; ) {
      int count = writeNow(bytes, offset + done, Math.min(length - done, CHUNK));
      if (count < 0) {
        Poll.one(pipe, Poll.WRITE, SLICE_MILLIS);
      }
      done += Math.max(count, 0);
    }
  }

  private synchronized int writeNow(byte[] bytes, int offset, int length) throws IOException {
    if (!pipe.isOpen()) {
      throw new IOException("the command's input is closed");
    }
    return pipe.writeNow(bytes, offset, length);
  }

  synchronized void resize(int rows, int columns) throws IOException {
    new Tty(pipe).resize(rows, columns);
  }

  @Override
  public synchronized void close() {
    pipe.close();
  }
}
