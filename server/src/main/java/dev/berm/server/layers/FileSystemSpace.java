package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import java.nio.ByteBuffer;

/** What fstatfs tells of a mount. Blocks that are kept for root do not count as free. */
record FileSystemSpace(
    boolean isOverlay, long bytes, long freeBytes, long inodes, long freeInodes) {
  private static final long OVERLAYFS_SUPER_MAGIC = 0x794c7630;

  static FileSystemSpace of(Fd folder) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block block = memory.block(120);
      Libc.FSTATFS.call(folder.number(), block.address());
      ByteBuffer statfs = block.bytes();
      return new FileSystemSpace(
          statfs.getLong(0) == OVERLAYFS_SUPER_MAGIC,
          statfs.getLong(8) * statfs.getLong(16),
          statfs.getLong(8) * statfs.getLong(32),
          statfs.getLong(40),
          statfs.getLong(48));
    }
  }
}
