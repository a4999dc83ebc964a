package dev.berm.server.layers;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** What a stack has in one root, as far as that decides between mounting and copying. */
final class RootSummary {
  /** What a sandbox may write before {@link HomeQuota} has noticed that it removed saved files. */
  private static final long MIN_ROOM = 128 << 20;

  final StoredEntry top;
  private long treeBytes;
  private long copiedBytes;
  private long largestFile;
  private boolean hasMountable;
  private boolean needsCopy;

  private RootSummary(StoredEntry top) {
    this.top = top;
    needsCopy = top.inTree() && !top.isMountable();
  }

  static Map<Root, RootSummary> of(List<LayerFolder> stack) throws DamagedLayerException {
    Map<Root, RootSummary> roots = new EnumMap<>(Root.class);
    try (ManifestReader manifest = new ManifestReader(stack)) {
      while (manifest.hasNext()) {
        RootSummary root = new RootSummary(manifest.take());
        roots.put(Root.of(root.top.entry()), root);
        while (manifest.hasNext() && manifest.nextDepth() > 0) {
          root.add(manifest.take());
        }
      }
    }
    return roots;
  }

  private void add(StoredEntry stored) {
    needsCopy |= !stored.isMountable();
    if (stored.inTree()) {
      hasMountable = true;
      treeBytes += stored.dataBytes();
      largestFile = Math.max(largestFile, stored.dataBytes());
    } else {
      copiedBytes += stored.dataBytes();
    }
  }

  /** What the overlay shows, and the tmpfs above it must therefore do without. */
  long treeBytes() {
    return treeBytes;
  }

  /** The free space that lets any file be written to, which copies it up whole. */
  long roomNeeded() {
    return largestFile + MIN_ROOM;
  }

  boolean isWorthMounting(OptionalLong quota) {
    return hasMountable
        && (quota.isEmpty() || quota.getAsLong() - treeBytes - copiedBytes >= roomNeeded());
  }

  boolean needsCopy(boolean mounted) {
    return needsCopy || (hasMountable && !mounted);
  }
}
