package dev.berm.server.layers;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/**
 * An entry of a manifest, and where its content is.
 *
 * @param layer its place in the stack, from the bottom
 * @param inTree whether it is a file of its own in that layer's tree, which an overlay can show.
 *     Otherwise its extents, if any, are in the layer's data file.
 * @param offset where they start in that file
 * @param crc their CRC-32C
 */
record StoredEntry(
    ArchiveEntry entry, int layer, boolean inTree, long offset, long length, int crc) {
  static final StoredEntry END = new StoredEntry(ArchiveEntry.END, 0, false, 0, 0, 0);

  static final int BLOCK = 4096;

  /** About what an inode and a line in the manifest take. */
  static final int OVERHEAD = 256;

  static StoredEntry read(DataInputStream in) throws IOException {
    ArchiveEntry entry = ArchiveEntry.read(in);
    if (entry.isEnd()) {
      return END;
    }
    int place = in.readUnsignedShort();
    return (place & 1) != 0
        ? new StoredEntry(entry, place >> 1, true, 0, 0, 0)
        : new StoredEntry(entry, place >> 1, false, in.readLong(), in.readLong(), in.readInt());
  }

  void write(DataOutputStream out) throws IOException {
    entry.write(out);
    out.writeShort(layer << 1 | (inTree ? 1 : 0));
    if (!inTree) {
      out.writeLong(offset);
      out.writeLong(length);
      out.writeInt(crc);
    }
  }

  /** Whether an overlay shows it as it was, so that nothing need be copied in. */
  boolean isMountable() {
    return inTree && entry.fitsAnyDisk();
  }

  /** What its data would take in a tmpfs. */
  long dataBytes() {
    return Math.ceilDiv(inTree ? entry.size() : length, BLOCK) * BLOCK;
  }

  long diskBytes() {
    return OVERHEAD + (!inTree ? length : entry.isFolder() ? BLOCK : dataBytes());
  }
}
