package dev.berm.server.layers;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/** The data of a regular file, without its holes. */
interface Extents {
  int MAX_LENGTH = 1 << 16;

  /** Takes each extent in turn. */
  interface Sink {
    void accept(long offset, byte[] data) throws IOException;
  }

  /** Returns the data's checksum, as the packer computed it. */
  long sendTo(Sink sink) throws IOException;

  /** Those in an archive, of a file with the given size. */
  static Extents in(DataInputStream archive, long size) {
    return sink -> {
      for (long end = 0; ; ) {
        long offset = archive.readLong();
        int length = archive.readInt();
        if (length == 0) {
          return offset;
        }
        if (length < 0 || length > MAX_LENGTH || offset < end || offset > size - length) {
          throw new IOException("a file's data is malformed");
        }
        byte[] data = new byte[length];
        archive.readFully(data);
        sink.accept(offset, data);
        end = offset + length;
      }
    };
  }

  /** Writes them as an archive has them, and returns the checksum. */
  default long writeTo(DataOutputStream archive) throws IOException {
    long checksum =
        sendTo((offset, data) -> {
          archive.writeLong(offset);
          archive.writeInt(data.length);
          archive.write(data);
        });
    archive.writeLong(checksum);
    archive.writeInt(0);
    return checksum;
  }
}
