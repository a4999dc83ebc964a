package dev.berm.workspace.gate;

import dev.berm.backend.GateTable;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.provenance.Blob;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.workspace.overlay.FileVersion;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One version of a file or symbolic link, which no sandbox can change any more.
 *
 * @param mode its permission bits
 * @param modified in nanoseconds, or 0 for the moment at which it is written
 */
record StagedContent(Blob blob, int mode, long modified) {
  private static final int FILE_TYPE = 0100000;
  private static final int LINK_TYPE = 0120000;

  /** Takes a mode as stat gives it. */
  static StagedContent of(int mode, long modified, byte[] bytes) {
    Blob.Kind kind = mode >> 12 == LINK_TYPE >> 12 ? Blob.Kind.LINK : Blob.Kind.ofFile(mode);
    return new StagedContent(new Blob(kind, bytes), mode & 0777, modified);
  }

  /** Empty if there is no such file or link. */
  static Optional<StagedContent> read(FilePath path) throws Errno {
    Optional<Stat> stat =
        Stat.of(path).filter(at -> at.kind() == Stat.Kind.FILE || at.kind() == Stat.Kind.LINK);
    if (stat.isEmpty()) {
      return Optional.empty();
    }
    Blob blob = Blob.read(path).orElseThrow(() -> new Errno(Errno.EACCES));
    return Optional.of(new StagedContent(blob, stat.get().mode() & 0777, stat.get().modified()));
  }

  static Optional<StagedContent> read(Optional<FileVersion> stored) throws Errno {
    return stored.isEmpty() ? Optional.empty() : read(stored.get().content());
  }

  boolean hasSameBlob(Optional<StagedContent> other) {
    return other.isPresent() && other.get().blob.equals(blob);
  }

  boolean isLink() {
    return blob.kind() == Blob.Kind.LINK;
  }

  /** As stat gives it. */
  int fullMode() {
    return (isLink() ? LINK_TYPE : FILE_TYPE) | mode;
  }

  byte[] bytes() {
    return blob.content();
  }

  /** Covers the bytes, the file type and the mode. */
  String digest() {
    return fullMode() + " " + Sha256.hex(bytes());
  }

  String text() {
    return OsText.decode(bytes());
  }

  StagedContent with(byte[] other) {
    return new StagedContent(new Blob(blob.kind(), other), mode, 0);
  }

  /** Replaces a path atomically. The gate lets no sandbox open the temporary file. */
  void writeTo(FilePath path) throws IOException {
    FilePath draft =
        path.parent()
            .child(GateTable.DRAFT + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    try {
      if (isLink()) {
        NoFollowDirs.makeLink(draft, text());
      } else {
        try (Fd file = NoFollowFiles.create(draft)) {
          file.write(bytes());
          FileContents.setModeAndTime(
              file, mode, modified == 0 ? Stat.of(file).modified() : modified);
        }
      }
      NoFollowDirs.replace(draft, path);
    } catch (IOException e) {
      NoFollowDirs.remove(draft);
      throw e;
    }
  }
}
