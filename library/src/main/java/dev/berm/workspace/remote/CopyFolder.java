package dev.berm.workspace.remote;

import dev.berm.core.os.OsText;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A folder of a remote copy, with its entries other than folders. They stay packed until they are
 * needed, since most folders change on neither side.
 */
public final class CopyFolder {
  static final CopyFolder UNKNOWN = new CopyFolder(0, Stamp.UNKNOWN, new byte[0]);

  private static final int FIXED_BYTES = 2 + 4 + 1 + 32;

  final int mode;

  /** The remote's digest of the entries. */
  final Stamp digest;

  final byte[] packed;

  CopyFolder(int mode, Stamp digest, byte[] packed) {
    this.mode = mode;
    this.digest = digest;
    this.packed = packed;
  }

  /** Sizes and times are not kept. */
  public static CopyFolder of(int mode, Stamp digest, Map<String, CopyEntry> files) {
    int most = 0;
    for (String name : files.keySet()) {
      most += FIXED_BYTES + 3 * name.length();
    }
    ByteBuffer out = ByteBuffer.allocate(most);
    files.forEach((name, entry) -> {
      byte[] bytes = OsText.encode(name);
      out.putShort((short) bytes.length).put(bytes).putInt(entry.mode());
      out.putLong(entry.there().first()).putLong(entry.there().second());
      out.put((byte) (entry.origin().isHash() ? 1 : 0));
      out.putLong(entry.origin().first()).putLong(entry.origin().second());
    });
    return new CopyFolder(mode, digest, Arrays.copyOf(out.array(), out.position()));
  }

  boolean wasSentFrom(VisibleTree.Folder local) {
    Map<String, CopyEntry> sent = files();
    for (Map.Entry<String, VisibleTree.Item> item : local.files().entrySet()) {
      CopyEntry now = item.getValue().entry();
      CopyEntry then = sent.get(item.getKey());
      if (then == null || then.mode() != now.mode() || !then.origin().matches(now.origin())) {
        return false;
      }
    }
    return mode == local.mode() && sent.size() == local.files().size();
  }

  Map<String, CopyEntry> files() {
    Map<String, CopyEntry> files = new LinkedHashMap<>();
    for (ByteBuffer in = ByteBuffer.wrap(packed); in.hasRemaining(); ) {
      int length = in.getShort();
      String name = OsText.decode(packed, in.position(), length);
      int type = in.position(in.position() + length).getInt();
      Stamp there = new Stamp(false, in.getLong(), in.getLong());
      Stamp origin = new Stamp(in.get() == 1, in.getLong(), in.getLong());
      files.put(name, new CopyEntry(type, 0, 0, there, origin));
    }
    return files;
  }
}
