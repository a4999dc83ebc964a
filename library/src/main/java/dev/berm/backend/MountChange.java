package dev.berm.backend;

import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import java.util.List;

/**
 * One change to the mounts of a running sandbox. None makes a path writable.
 *
 * <p>A mount that is <em>carried</em> is moved onto the new mount that covers it, or back again.
 * The processes that work in it move along, so they keep getting its new masks, and their renames
 * between relative and absolute paths cross no mount.
 */
sealed interface MountChange {
  FilePath path();

  default List<FilePath> carried() {
    return List.of();
  }

  /** A tree that is built out of sight and then attached whole. Its top is the first mount. */
  record Attach(List<Mount> mounts, List<FilePath> carried) implements MountChange {
    @Override
    public FilePath path() {
      return mounts.getFirst().path();
    }
  }

  /** Gives a visible file or folder a mount of its own, so that its access can differ. */
  record Split(Mount mount, List<FilePath> carried) implements MountChange {
    @Override
    public FilePath path() {
      return mount.path();
    }
  }

  record Remove(FilePath path, List<FilePath> carried) implements MountChange {}

  /** Makes a mask or a link. */
  record Add(Mount mount) implements MountChange {
    @Override
    public FilePath path() {
      return mount.path();
    }
  }

  /** Takes every mount off a file, which leaves it the access of its folder. */
  record Uncover(FilePath path) implements MountChange {}
}
