package dev.berm.backend.bubblewrap;

import dev.berm.backend.SyscallInterceptor;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Stat;
import dev.berm.os.PathArgument;
import dev.berm.os.SeccompNotification;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/**
 * Makes a hard link to a saved file whole. Without CAP_DAC_READ_SEARCH, overlayfs cannot trace the
 * new name to its lower file. The two names would have different inode numbers, and renaming one
 * onto the other would fail with ESTALE. So the file is first copied up, and its dentry is evicted.
 */
final class OverlayLinkHandler implements SyscallInterceptor.Handler {
  private final OverlayRenameHandler renames;
  private final Namespaces space;

  private OverlayLinkHandler(OverlayRenameHandler renames, Namespaces space) {
    this.renames = renames;
    this.space = space;
  }

  /** The caller names no instance, or verifying it would load this class in every run. */
  static void addTo(
      SyscallInterceptor interceptor, OverlayRenameHandler renames, Namespaces space) {
    interceptor.add(new OverlayLinkHandler(renames, space));
  }

  @Override
  public Set<String> calls() {
    return Set.of("link", "linkat");
  }

  @Override
  public boolean takes(String name, SeccompNotification call) {
    try {
      PathArgument from =
          name.equals("link") ? PathArgument.read(call, 0) : PathArgument.readAt(call, 1);
      if (from.statOnOverlay().filter(OverlayLinkHandler::hasLowerInode).isEmpty()) {
        return false;
      }
      // A local git clone dies if the link's inode is not the one it saw. After EXDEV, it copies.
      if (call.locate("exe").name().equals("git")) {
        call.fail(Errno.EXDEV);
        return true;
      }
      return renames.copyUpFirst(from, this::evictDentries);
    } catch (Errno e) {
      return false; // the kernel finds the same fault, and names it
    }
  }

  /** With xino, the high bits of an inode number name a lower layer's file system. */
  private static boolean hasLowerInode(Stat file) {
    return !file.isFolder() && file.inode() >>> 56 != 0;
  }

  private void evictDentries() {
    try {
      space.liveMounts().ask(List.of(), "evict");
    } catch (IOException _) {
      // The sandbox is ending.
    }
  }
}
