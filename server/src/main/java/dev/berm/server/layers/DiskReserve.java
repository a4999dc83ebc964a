package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;

/**
 * The part of the state folder's disk that no save may use. The audit logs are on that disk too,
 * and a sandbox whose log gets ENOSPC is stopped, whichever key has filled the disk.
 */
public final class DiskReserve {
  private static final int PERCENT = 5;
  private static final long MAX_BYTES = 1L << 30;
  private static final long MAX_INODES = 100_000;

  private DiskReserve() {}

  /** Throws ENOSPC unless the file system that holds this file can spare some more bytes. */
  public static void require(Fd file, long bytes) throws Errno {
    FileSystemSpace space = FileSystemSpace.of(file);
    if (space.freeBytes() - bytes < Math.min(space.bytes() / 100 * PERCENT, MAX_BYTES)
        || space.freeInodes() < Math.min(space.inodes() / 100 * PERCENT, MAX_INODES)) {
      throw new Errno(Errno.ENOSPC);
    }
  }
}
