package dev.berm.workspace.diff;

import dev.berm.core.os.Fd;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.workspace.overlay.FileVersion;
import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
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

  private static InputStream open(FileVersion version) throws IOException {
    if (version.kind() == Stat.Kind.LINK) {
      String target =
          NoFollowFiles.readLink(version.content())
              .orElseThrow(() -> new IOException("it is no longer a link"));
      return new ByteArrayInputStream(OsText.encode(target));
    }
    Fd file = NoFollowFiles.open(version.content());
    return new FilterInputStream(file.stream(0, version.size())) {
      @Override
      public void close() {
        file.close();
      }
    };
  }

  private static void fill(InputStream in, byte[] part, int length) throws IOException {
    if (in.readNBytes(part, 0, length) < length) {
      throw new IOException("it changed while it was read");
    }
  }

  /** The whole of a version no larger than {@link #MAX_TEXT}. One that is absent is empty. */
  static byte[] bytes(Optional<FileVersion> version) throws IOException {
    byte[] all = new byte[(int) size(version)];
    if (all.length > 0) {
      try (InputStream in = open(version.orElseThrow())) {
        fill(in, all, all.length);
      }
    }
    return all;
  }

  static long size(Optional<FileVersion> version) {
    return version.isPresent() ? version.get().size() : 0;
  }

  static void copy(FileVersion version, Sink sink) throws IOException {
    byte[] part = new byte[(int) Math.min(PART, version.size())];
    try (InputStream in = open(version)) {
      for (long left = version.size(); left > 0; left -= part.length) {
        int length = (int) Math.min(part.length, left);
        fill(in, part, length);
        sink.accept(part, 0, length);
      }
    }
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
