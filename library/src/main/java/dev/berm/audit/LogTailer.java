package dev.berm.audit;

import dev.berm.core.os.FilePath;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.Optional;

/** Reads a log line by line in flat memory, also while it grows. */
final class LogTailer implements AutoCloseable {
  private final InputStream in;
  private final ByteArrayOutputStream line = new ByteArrayOutputStream();
  private final byte[] buffer = new byte[1 << 16];
  private int at;
  private int end;

  LogTailer(FilePath file) throws IOException {
    this.in = Files.newInputStream(file.nio());
  }

  /** The next whole line without its end, if there is one yet. An overlong line is cut. */
  Optional<byte[]> next() throws IOException {
    while (true) {
      int stop = at;
      while (stop < end && buffer[stop] != '\n') {
        stop++;
      }
      line.write(buffer, at, Math.min(stop - at, LogFile.LONGEST_LINE - line.size()));
      if (stop < end) {
        at = stop + 1;
        byte[] whole = line.toByteArray();
        line.reset();
        return Optional.of(whole);
      }
      at = 0;
      end = Math.max(0, in.read(buffer));
      if (end == 0) {
        return Optional.empty();
      }
    }
  }

  /** What follows the last whole line. */
  byte[] rest() {
    return line.toByteArray();
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
