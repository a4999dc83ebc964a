package dev.berm.backend;

import dev.berm.core.linux.Overlay;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.Optional;

/** Clears the way for a mount in a private folder, where an earlier run may have left anything. */
public final class MountPointCleaner {
  private MountPointCleaner() {}

  public static void clear(Mount mount) throws IOException {
    Optional<Mount> parent = mount.parent().filter(above -> above.kind() == Mount.Kind.PRIVATE);
    if (parent.isPresent()) {
      clear(mount, FilePath.of(parent.get().source()));
    }
  }

  /**
   * For a mount in a private folder that is about to go under a layer. The mount point is made
   * beneath the layer, where it does not pass for something that the run wrote.
   */
  public static void makeBeneath(Mount mount, Overlay layer) throws IOException {
    clear(mount, layer.upper());
    make(mount, layer.folder());
  }

  /** Makes the mount point, or the link itself, in the folder that backs the mount's parent. */
  public static void make(Mount mount, FilePath top) throws IOException {
    clear(mount, top);
    FilePath point = point(mount, top);
    try {
      NoFollowFiles.makeFolders(point.parent());
      if (mount.kind() == Mount.Kind.LINK) {
        NoFollowDirs.makeLink(point, mount.source());
      } else if (isFolder(mount)) {
        NoFollowDirs.makeFolder(point);
      } else {
        NoFollowFiles.create(point).close();
      }
    } catch (Errno e) {
      if (e.number() != Errno.EEXIST) {
        throw e;
      }
    }
  }

  private static FilePath point(Mount mount, FilePath top) {
    return top.resolve(mount.path().relativeTo(mount.parent().orElseThrow().path()));
  }

  private static void clear(Mount mount, FilePath top) throws IOException {
    FilePath point = point(mount, top);
    FilePath at = top;
    for (String name : OsText.split(point.relativeTo(top), '/')) {
      if (NoFollowDirs.isUnsearchable(at)) {
        NoFollowDirs.restoreOwnerRights(at);
      }
      at = at.child(name);
      Optional<Stat> found = Stat.of(at);
      if (found.isEmpty()) {
        return;
      }
      if (!(at.equals(point) ? fits(mount, at, found.get().kind()) : found.get().isFolder())) {
        if (!(at.equals(point) && removeIfMountPoint(mount, at, found.get()))) {
          NoFollowDirs.renameAside(at, ".displaced");
        }
        return;
      }
    }
  }

  /**
   * What an earlier plan made is not kept: a dotfile manager retargets its links, and a backend
   * without mounts has links where the others have mount points.
   */
  private static boolean removeIfMountPoint(Mount mount, FilePath point, Stat found) throws Errno {
    boolean link = mount.kind() == Mount.Kind.LINK;
    if (found.isFolder()) {
      return link && NoFollowDirs.tryRemoveFolder(point);
    }
    boolean made =
        link
            ? found.kind() == Stat.Kind.LINK || found.size() == 0
            : NoFollowFiles.readLink(point).equals(Optional.of(mount.path().toString()));
    if (made) {
      NoFollowDirs.remove(point);
    }
    return made;
  }

  private static boolean fits(Mount mount, FilePath point, Stat.Kind found) {
    if (mount.kind() == Mount.Kind.LINK) {
      return NoFollowFiles.readLink(point).equals(Optional.of(mount.source()));
    }
    return found == (isFolder(mount) ? Stat.Kind.FOLDER : Stat.Kind.FILE);
  }

  private static boolean isFolder(Mount mount) {
    return switch (mount.kind()) {
      case GENERATED, OWN_FILE, SOCKET, EMPTY_FILE -> false;
      default -> !mount.kind().showsHost() || Stat.isFolder(mount.path());
    };
  }
}
