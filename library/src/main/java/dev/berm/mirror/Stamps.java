package dev.berm.mirror;

import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.CRC32;

/**
 * Short texts that differ once an entry has changed, and that a rename keeps. A small file's comes
 * from its content, since git can rewrite one twice within a tick of the file system's clock.
 */
final class Stamps {
  static final String ABSENT = "";
  static final String FOLDER = "folder";

  /** Equal to no entry's stamp. */
  static final String STALE = "stale";

  private static final String FILE = "file ";
  private static final String LINK = "link ";
  private static final int SMALL = 4096;
  private static final int MAX_DEPTH = 40;

  private Stamps() {}

  static boolean isFile(String stamp) {
    return stamp.startsWith(FILE);
  }

  static boolean isLink(String stamp) {
    return stamp.startsWith(LINK);
  }

  static String of(FilePath path) {
    Stat stat = Stat.of(path).orElse(null);
    if (stat == null) {
      return ABSENT;
    }
    if (stat.kind() != Stat.Kind.FILE) {
      return stat.kind() == Stat.Kind.FOLDER
          ? FOLDER
          : ExactFiles.readLink(path).map(LINK::concat).orElse("special");
    }
    StringBuilder stamp = new StringBuilder(FILE).append(stat.size()).append(' ');
    if (stat.size() <= SMALL) {
      try (Fd file = ExactFiles.open(path)) {
        byte[] content = new byte[(int) stat.size()];
        CRC32 sum = new CRC32();
        sum.update(content, 0, content.length == 0 ? 0 : file.read(content, 0, content.length));
        return stamp.append(sum.getValue()).toString();
      } catch (Errno e) {
        stamp.append("unread ");
      }
    }
    return stamp.append(stat.inode()).append(' ').append(stat.modified()).toString();
  }

  /**
   * Everything below a folder but mount points and files that git is still writing. A folder of the
   * copy that the sandbox closed is opened again, or it would seem to have been emptied.
   */
  static Map<String, String> scan(FilePath top, Set<String> mounted, boolean isCopy)
      throws IOException {
    Map<String, String> stamps = new HashMap<>();
    scan(top, "", 0, mounted, isCopy, stamps);
    return stamps;
  }

  private static void scan(
      FilePath folder,
      String prefix,
      int depth,
      Set<String> mounted,
      boolean isCopy,
      Map<String, String> stamps)
      throws IOException {
    List<ExactFiles.Entry> entries;
    try {
      if (isCopy) {
        ExactFiles.reopen(folder);
      }
      entries = ExactFiles.list(folder);
    } catch (Errno e) {
      if (depth > 0 && (e.isAbsence() || !isCopy)) {
        return;
      }
      throw e;
    }
    for (ExactFiles.Entry entry : entries) {
      String name = prefix.concat(entry.name());
      FilePath path = folder.child(entry.name());
      if (mounted.contains(name)) {
        continue;
      }
      if (entry.kind() == Stat.Kind.FOLDER) {
        if (depth < MAX_DEPTH) {
          stamps.put(name, FOLDER);
          scan(path, name.concat("/"), depth + 1, mounted, isCopy, stamps);
        }
      } else if ((entry.kind() == Stat.Kind.FILE || entry.kind() == Stat.Kind.LINK)
          && !name.endsWith(".lock")
          && !(name.contains("objects/") && (name.contains("/tmp_") || name.contains("/.tmp-")))) {
        stamps.put(name, of(path));
      }
    }
  }
}
