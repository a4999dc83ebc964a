package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NoFollowFiles;

/** Copies that share their blocks, which Btrfs, XFS and ZFS make at once whatever the size. */
public final class Reflink {
  private static final long FICLONE = 0x40049409L;

  private Reflink() {}

  /** Whether a file could be cloned to a free name. That name is free again afterwards. */
  public static boolean isPossible(FilePath from, FilePath to) throws Errno {
    try (Fd in = NoFollowFiles.open(from);
        Fd out = NoFollowFiles.createSeekable(to)) {
      NoFollowDirs.remove(to);
      return Libc.IOCTL.attempt(out.number(), FICLONE, in.number()) == 0;
    }
  }
}
