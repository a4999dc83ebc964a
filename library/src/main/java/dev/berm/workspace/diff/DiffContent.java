package dev.berm.workspace.diff;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.workspace.overlay.FileVersion;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.zip.CRC32;

/** Reads one version of a file or link. A link's content is its target, as in git. */
final class DiffContent {
  /** Larger files are only ever streamed, and so are treated like binary ones. */
  static final int MAX_TEXT = 8 << 20;

  private static final int PART = 1 << 16;

  private DiffContent() {}

  /** Takes the bytes in parts. */
  interface Sink {
    void accept(byte[] bytes, int offset, int length) throws IOException;
  }

  /** The whole of a version no larger than {@link #MAX_TEXT}. One that is absent is empty. */
  static byte[] bytes(Optional<FileVersion> version) throws IOException {
    ByteBuffer all = ByteBuffer.allocate((int) size(version));
    if (all.hasRemaining()) {
      copy(version.orElseThrow(), all::put);
    }
    return all.array();
  }

  static long size(Optional<FileVersion> version) {
    return version.isPresent() ? version.get().size() : 0;
  }

  static void copy(FileVersion version, Sink sink) throws IOException {
    byte[] part = new byte[(int) Math.min(PART, version.size())];
    try (Fd file =
        version.kind() == Stat.Kind.LINK ? null : NoFollowFiles.open(version.content())) {
      InputStream in = file == null ? target(version.content()) : file.stream(0, version.size());
      for (long left = version.size(); left > 0; left -= part.length) {
        int length = (int) Math.min(part.length, left);
        if (in.readNBytes(part, 0, length) < length) {
          throw new IOException("it changed while it was read");
        }
        sink.accept(part, 0, length);
      }
    }
  }

  private static InputStream target(FilePath link) throws IOException {
    String target =
        NoFollowFiles.readLink(link).orElseThrow(() -> new IOException("it is no longer a link"));
    return new ByteArrayInputStream(OsText.encode(target));
  }

  /** A quick hash, which a sandbox can make collide. It is -1 for what cannot be read. */
  static long checksum(FileVersion version) {
    CRC32 sum = new CRC32();
    try {
      copy(version, sum::update);
      return sum.getValue();
    } catch (IOException e) {
      return -1;
    }
  }

  /** What cannot be read counts as different. */
  static boolean same(FileVersion one, FileVersion other) {
    return one.kind() == other.kind()
        && one.size() == other.size()
        && FileContents.equal(one.content(), other.content());
  }
}
