package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import java.util.Optional;

/**
 * A short text, called a stamp, that differs once a path of the host has changed. It reads no
 * content.
 */
public final class StatFingerprint {
  public static final String ABSENT = "absent";

  /** Equal to no path's stamp: the host changed the path while the run could have used it. */
  public static final String CHANGED = "changed";

  /** The path's change has been applied or discarded. */
  public static final String RESOLVED = "closed";

  private static final String FOLDER = "folder ";

  private StatFingerprint() {}

  /** Uses the ctime, which no program can set back. */
  public static String of(Optional<Stat> found) {
    if (found.isEmpty()) {
      return ABSENT;
    }
    Stat stat = found.get();
    return stat.isFolder()
        ? ofFolder(stat.mode())
        : stat.inode() + " " + stat.size() + " " + stat.changed();
  }

  public static String at(FilePath path) {
    return of(Stat.of(path));
  }

  public static String ofFolder(int mode) {
    return FOLDER + Integer.toOctalString(mode & 0777);
  }

  static boolean isFolder(String stamp) {
    return stamp.startsWith(FOLDER);
  }

  /** Uses the mtime, so that a rename keeps it. */
  public static String ofContent(Stat stat) {
    return stat.inode() + " " + stat.size() + " " + stat.modified() + " " + stat.mode();
  }

  /** The mode in a stamp from {@link #ofContent}. */
  public static int mode(String stamp) {
    return Integer.parseInt(stamp, stamp.lastIndexOf(' ') + 1, stamp.length(), 10);
  }

  /** Whether a file has the size and the time in a stamp from {@link #ofContent}. */
  public static boolean fitsCopy(String stamp, Optional<Stat> copy) {
    return copy.isPresent()
        && stamp.startsWith(
            " " + copy.get().size() + " " + copy.get().modified() + " ", stamp.indexOf(' '));
  }

  public static boolean fitsButForMode(String stamp, Optional<Stat> found) {
    return found.isPresent()
        && ofContent(found.get()).startsWith(stamp.substring(0, stamp.lastIndexOf(' ') + 1));
  }
}
