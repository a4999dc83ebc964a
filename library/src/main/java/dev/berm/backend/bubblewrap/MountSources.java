package dev.berm.backend.bubblewrap;

import dev.berm.backend.CacheLayer;
import dev.berm.backend.MountPointCleaner;
import dev.berm.backend.MountPointTracker;
import dev.berm.core.linux.Mounter;
import dev.berm.core.linux.Overlay;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Prepares what a plan's mounts need in Berm's state folder: the private folders, the mount points
 * in them, and the upper layers of the caches. It holds their locks until it is closed.
 */
final class MountSources implements AutoCloseable {
  final MountPointTracker mountPoints = new MountPointTracker();
  private final List<CacheLayer> caches = new ArrayList<>();

  /** Returns the given overlays, and one for each cache that has none among them. */
  List<Overlay> prepare(Plan plan, List<Overlay> given) {
    mountPoints.prepare(plan);
    List<Overlay> overlays = new ArrayList<>(given);
    for (Mount mount : plan.mounts()) {
      try {

        Optional<Overlay> above = mount.parent().flatMap(parent -> overlayOf(parent, given));
        if (above.isPresent()) {
          MountPointCleaner.makeBeneath(mount, above.get());
        } else {
          MountPointCleaner.clear(mount);
        }
        if (mount.kind() == Mount.Kind.PRIVATE) {
          NoFollowFiles.makeFolders(FilePath.of(mount.source()));
          if (overlayOf(mount, given).isPresent()) {
            NoFollowDirs.restoreOwnerRights(FilePath.of(mount.source()));
          }
        } else if (mount.kind() == Mount.Kind.CACHE_OVERLAY
            && find(given, mount.path(), true).isEmpty()) {
          CacheLayer cache = CacheLayer.take(plan.stateFolder(), mount.path());
          caches.add(cache);
          overlays.add(new Overlay(mount.path(), cache.upper(), cache.work(), true));
        }
      } catch (IOException e) {
        Mounter.requireHarmless(e, mount, plan);
      }
    }
    return overlays;
  }

  /** The overlay on a private folder, which a reviewed run has. */
  private static Optional<Overlay> overlayOf(Mount mount, List<Overlay> overlays) {
    return mount.kind() == Mount.Kind.PRIVATE
        ? find(overlays, FilePath.of(mount.source()), false)
        : Optional.empty();
  }

  private static Optional<Overlay> find(List<Overlay> overlays, FilePath folder, boolean cache) {
    for (Overlay overlay : overlays) {
      if (overlay.cache() == cache && overlay.folder().equals(folder)) {
        return Optional.of(overlay);
      }
    }
    return Optional.empty();
  }

  @Override
  public void close() {
    caches.forEach(CacheLayer::close);
    mountPoints.close();
  }
}
