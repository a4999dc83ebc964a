package dev.berm.git.format;

import dev.berm.core.os.OsText;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One entry of a tree. The mode is one of the constants. */
public record TreeEntry(int mode, String id) {
  public static final int FILE = 0100644;
  public static final int EXECUTABLE = 0100755;
  public static final int LINK = 0120000;
  public static final int FOLDER = 0040000;
  public static final int SUBMODULE = 0160000;
  static final int TYPE_MASK = 0170000;

  /** The generated method takes 8 ms to link, at the end of every run that has made a commit. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TreeEntry entry && mode == entry.mode && id.equals(entry.id);
  }

  @Override
  public int hashCode() {
    return id.hashCode();
  }

  /** Empty if the tree is malformed, or has a name twice or a name with a slash. */
  static Optional<Map<String, TreeEntry>> parse(byte[] tree, int idLength) {
    Map<String, TreeEntry> entries = new HashMap<>();
    for (int at = 0; at < tree.length; ) {
      int mode = 0;
      for (; at < tree.length && tree[at] >= '0' && tree[at] <= '7'; at++) {
        mode = 8 * mode + tree[at] - '0';
      }
      int end = at;
      while (end < tree.length && tree[end] != 0) {
        end++;
      }
      if (end + idLength >= tree.length || tree[at] != ' ') {
        return Optional.empty();
      }
      String name = OsText.decode(tree, at + 1, end - at - 1);
      at = end + 1 + idLength;
      TreeEntry entry = new TreeEntry(canonical(mode), HexFormat.of().formatHex(tree, end + 1, at));
      if (name.contains("/") || entries.put(name, entry) != null) {
        return Optional.empty();
      }
    }
    return Optional.of(entries);
  }

  /** As git reads a mode, which old versions wrote as 100664, for instance. */
  private static int canonical(int mode) {
    return switch (mode & TYPE_MASK) {
      case 0100000 -> (mode & 0100) == 0 ? FILE : EXECUTABLE;
      case LINK -> LINK;
      case FOLDER -> FOLDER;
      default -> SUBMODULE;
    };
  }
}
