package dev.berm.sys;

import dev.berm.text.FilePath;

/** Copies that share their blocks, which Btrfs, XFS and ZFS make at once whatever the size. */
public final class Reflink {
  private static final long FICLONE = 0x40049409L;

  private Reflink() {}

  /** Whether a file could be cloned to a free name. That name is free again afterwards. */
  public static boolean isPossible(FilePath from, FilePath to) throws Errno {
    try (Fd in = ExactFiles.open(from);
        Fd out = ExactFiles.createSeekable(to)) {
      ExactFiles.remove(to);
      return Libc.IOCTL.attempt(out.number(), FICLONE, in.number()) == 0;
    }
  }
}
