package dev.berm.server.layers;

import dev.berm.core.os.FilePath;

/**
 * One layer on the disk. It never changes once it is complete.
 *
 * <p>Its manifest lists all the files of the stack that it tops. Its tree holds what differs from
 * the layers below, in overlayfs's form. Its data file holds the new extents that no tree can.
 */
record LayerFolder(FilePath path) {
  /** A manifest starts with these two numbers, and ends with the CRC-32C of all before. */
  static final long MAGIC = 0x6265726d2d6c6179L;

  static final int VERSION = 1;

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
