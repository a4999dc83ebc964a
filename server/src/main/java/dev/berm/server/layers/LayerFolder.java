package dev.berm.server.layers;

import dev.berm.core.os.FilePath;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/**
 * One layer on the disk. It never changes once it is complete.
 *
 * <p>Its manifest lists all the files of the stack that it tops. Its tree holds what differs from
 * the layers below, in overlayfs's form. Its data file holds the new extents that no tree can.
 */
record LayerFolder(FilePath path) {
  /** Each list starts with these two. The manifest and the summary end with their CRC-32C. */
  private static final long MAGIC = 0x6265726d2d6c6179L;

  private static final int VERSION = 1;

  static void writeVersion(DataOutputStream out) throws IOException {
    out.writeLong(MAGIC);
    out.writeInt(VERSION);
  }

  static void readVersion(DataInputStream in) throws IOException {
    if (in.readLong() != MAGIC) {
      throw new IOException("it has been changed");
    }
    int version = in.readInt();
    if (version != VERSION) {
      throw new IOException("it has version " + version + ", which needs a newer Berm");
    }
  }

  FilePath summary() {
    return path.child("summary");
  }

  FilePath folderTimes() {
    return path.child("folders");
  }

  FilePath manifest() {
    return path.child("manifest");
  }

  FilePath data() {
    return path.child("data");
  }

  FilePath tree() {
    return path.child("tree");
  }

  /** Takes a path from {@link EntryPaths}. */
  FilePath inTree(String relative) {
    return path.child("tree/" + ArchiveEntry.decode(relative));
  }
}
