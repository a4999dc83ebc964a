package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Buffered streams on a descriptor, which they leave open. */
public final class FdStreams {
  private static final int BUFFER = 1 << 16;

  private FdStreams() {}

  public static DataInputStream input(Fd fd) {
    InputStream raw =
        new InputStream() {
          @Override
          public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
          }

          @Override
          public int read(byte[] into, int offset, int length) throws IOException {
            int count = fd.read(into, offset, length);
            return count == 0 && length > 0 ? -1 : count;
          }
        };
    return new DataInputStream(new BufferedInputStream(raw, BUFFER));
  }

  /** With {@code halfDuplex}, a write fails if the peer has answered early, as after an error. */
  public static DataOutputStream output(Fd fd, boolean halfDuplex) {
    OutputStream raw =
        new OutputStream() {
          @Override
          public void write(int one) throws IOException {
            write(new byte[] {(byte) one}, 0, 1);
          }

          @Override
          public void write(byte[] bytes, int offset, int length) throws IOException {
            if (halfDuplex && Poll.one(fd, Poll.READ, 0)) {
              throw new Errno(Errno.EPIPE);
            }
            fd.write(bytes, offset, length);
          }
        };
    return new DataOutputStream(new BufferedOutputStream(raw, BUFFER));
  }
}
