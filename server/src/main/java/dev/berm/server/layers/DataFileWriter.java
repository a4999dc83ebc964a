package dev.berm.server.layers;

import dev.berm.core.os.Fd;
import dev.berm.os.FdStreams;
import java.io.DataOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.util.zip.CRC32C;

/** Appends extents to a new layer's data file. */
final class DataFileWriter extends FilterOutputStream {
  private final CRC32C crc = new CRC32C();
  private final DataOutputStream archive = new DataOutputStream(this);
  private long size;

  DataFileWriter(Fd file) {
    super(FdStreams.output(file, false));
  }

  StoredEntry append(ArchiveEntry entry, int layer, Extents data) throws IOException {
    long start = size;
    crc.reset();
    long checksum = data.writeTo(archive);
    return new StoredEntry(
        entry.saved(checksum), layer, false, start, size - start, (int) crc.getValue());
  }

  @Override
  public void write(int one) throws IOException {
    write(new byte[] {(byte) one}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    out.write(bytes, offset, length);
    crc.update(bytes, offset, length);
    size += length;
  }
}
