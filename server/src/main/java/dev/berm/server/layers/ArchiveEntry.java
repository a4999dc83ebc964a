package dev.berm.server.layers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * One name in a sandbox's files, as native/archive/archive.h describes it. Its strings hold bytes,
 * one in each character, so that names sort as strcmp sorts them.
 *
 * @param mode with the file's type
 * @param link shared by the names of one inode, and 0 for an inode with one name
 * @param checksum of a regular file's data
 */
record ArchiveEntry(
    int depth,
    int mode,
    int flags,
    long seconds,
    int nanoseconds,
    long size,
    long link,
    long checksum,
    String name,
    String target,
    String xattrs) {
  /** Follows every entry. */
  static final ArchiveEntry END = new ArchiveEntry(-1, 0, 0, 0, 0, 0, 0, 0, "", "", "");

  private static final int OPAQUE = 1;
  private static final int SPARSE = 2;
  private static final int LATER_NAME = 4;
  private static final int HEADER_AFTER_DEPTH = 56;

  static ArchiveEntry read(DataInputStream in) throws IOException {
    int depth = in.readInt();
    if (depth == END.depth) {
      return END;
    }
    ByteBuffer header = ByteBuffer.allocate(HEADER_AFTER_DEPTH);
    in.readFully(header.array());
    return new ArchiveEntry(
        depth,
        header.getInt(),
        header.getInt(),
        header.getLong(),
        header.getInt(),
        header.getLong(),
        header.getLong(),
        header.getLong(),
        readText(in, header.getInt(), 1023),
        readText(in, header.getInt(), 4095),
        readText(in, header.getInt(), 1 << 20));
  }

  private static String readText(DataInputStream in, int length, int most) throws IOException {
    if (length < 0 || length > most) {
      throw new IOException("an entry is malformed");
    }
    if (length == 0) {
      return "";
    }
    byte[] bytes = new byte[length];
    in.readFully(bytes);
    return new String(bytes, ISO_8859_1);
  }

  void write(DataOutputStream out) throws IOException {
    out.writeInt(depth);
    if (!isEnd()) {
      ByteBuffer header = ByteBuffer.allocate(HEADER_AFTER_DEPTH);
      header.putInt(mode).putInt(flags).putLong(seconds).putInt(nanoseconds);
      header.putLong(size).putLong(link).putLong(checksum);
      header.putInt(name.length()).putInt(target.length()).putInt(xattrs.length());
      out.write(header.array());
      out.write((name + target + xattrs).getBytes(ISO_8859_1));
    }
  }

  /** One of these strings as {@link OsText}. */
  static String decode(String bytes) {
    return OsText.decode(bytes.getBytes(ISO_8859_1));
  }

  boolean isEnd() {
    return depth == END.depth;
  }

  Stat.Kind kind() {
    return Stat.Kind.of(mode >> 12);
  }

  boolean isFolder() {
    return kind() == Stat.Kind.FOLDER;
  }

  int permissions() {
    return mode & 07777;
  }

  /** In nanoseconds, for an entry that {@link #fitsAnyDisk}. */
  long modified() {
    return seconds * 1_000_000_000L + nanoseconds;
  }

  boolean isOpaque() {
    return (flags & OPAQUE) != 0;
  }

  /** Only the first name of a regular file has extents. */
  boolean hasData() {
    return kind() == Stat.Kind.FILE && (flags & LATER_NAME) == 0;
  }

  boolean hasSameData(ArchiveEntry other) {
    return other.hasData()
        && checksum == other.checksum
        && size == other.size
        && seconds == other.seconds
        && nanoseconds == other.nanoseconds;
  }

  /**
   * Whether a file on the server's disk can stand for this one. The server must be able to read it,
   * and it must not be set-id. overlayfs would part hard links at the first write, XFS limits a
   * link's target, and times end in 2038 on some file systems.
   */
  boolean fitsAnyDisk() {
    return link == 0
        && xattrs.isEmpty()
        && seconds >= 0
        && seconds <= Integer.MAX_VALUE
        && switch (kind()) {
          case FILE -> (mode & 06400) == 0400 && (flags & (SPARSE | LATER_NAME)) == 0;
          case FOLDER -> (mode & 0500) == 0500;
          case LINK -> target.length() < 1000;
          default -> false;
        };
  }

  /**
   * The order of two listings that are read side by side. Both entries lie in folders on the way to
   * the entry that was read last, so the deeper one comes first.
   */
  boolean precedes(ArchiveEntry other) {
    return depth != other.depth ? depth > other.depth : name.compareTo(other.name) < 0;
  }

  /** As it is saved: opacity has no meaning apart from the overlay. */
  ArchiveEntry saved(long dataChecksum) {
    return new ArchiveEntry(
        depth,
        mode,
        flags & ~OPAQUE,
        seconds,
        nanoseconds,
        size,
        link,
        dataChecksum,
        name,
        target,
        xattrs);
  }
}
