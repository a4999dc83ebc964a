package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.NoFollowFiles;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.zip.CRC32C;

/**
 * What a stack has in one root, as far as that decides between mounting and copying. Each layer
 * stores these, so that a start need not wait for the manifest.
 */
final class RootSummary {
  /** What a sandbox may write before {@link HomeQuota} has noticed that it removed saved files. */
  private static final long MIN_ROOM = 128 << 20;

  private static final int MAX_FILE = 4 << 20;

  final StoredEntry top;
  private long treeBytes;
  private long copiedBytes;
  private long largestFile;
  private boolean hasMountable;
  private boolean needsCopy;

  RootSummary(StoredEntry top) {
    this.top = top;
    needsCopy = top.inTree() && !top.isMountable();
  }

  static byte[] encode(List<RootSummary> roots) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    LayerFolder.writeVersion(out);
    out.writeInt(roots.size());
    for (RootSummary root : roots) {
      root.top.write(out);
      out.writeLong(root.treeBytes);
      out.writeLong(root.copiedBytes);
      out.writeLong(root.largestFile);
      out.writeBoolean(root.hasMountable);
      out.writeBoolean(root.needsCopy);
    }
    out.writeInt(crc(bytes.toByteArray(), bytes.size()));
    return bytes.toByteArray();
  }

  static Map<Root, RootSummary> of(List<LayerFolder> stack) throws DamagedLayerException {
    if (stack.isEmpty()) {
      return Map.of();
    }
    try {
      return decode(
          NoFollowFiles.read(stack.getLast().summary(), MAX_FILE)
              .orElseThrow(() -> new Errno(Errno.ENOENT)));
    } catch (IOException e) {
      throw new DamagedLayerException("a layer's summary", e);
    }
  }

  private static Map<Root, RootSummary> decode(byte[] bytes) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    LayerFolder.readVersion(in);
    int end = bytes.length - Integer.BYTES;
    if (crc(bytes, end) != ByteBuffer.wrap(bytes).getInt(end)) {
      throw new IOException("it has been changed");
    }
    Map<Root, RootSummary> roots = new EnumMap<>(Root.class);
    for (int left = in.readInt(); left > 0; left--) {
      RootSummary root = new RootSummary(StoredEntry.read(in));
      root.treeBytes = in.readLong();
      root.copiedBytes = in.readLong();
      root.largestFile = in.readLong();
      root.hasMountable = in.readBoolean();
      root.needsCopy = in.readBoolean();
      roots.put(Root.of(root.top.entry()), root);
    }
    return roots;
  }

  private static int crc(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return (int) crc.getValue();
  }

  void add(StoredEntry stored) {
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
