package dev.berm.core.linux;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.List;

/** The kernel's list of this process's mounts. */
public final class MountTable {
  private MountTable() {}

  public static List<String> lines() {
    return OsText.split(OsText.ofFile(FilePath.of("/proc/self/mountinfo")), '\n');
  }

  public static FilePath point(String line) {
    return path(line, 4);
  }

  /** The part of its file system that a mount shows. */
  public static FilePath root(String line) {
    return path(line, 3);
  }

  private static FilePath path(String line, int field) {
    return FilePath.of(
        OsText.split(line, ' ')
            .get(field)
            .replace("\\040", " ")
            .replace("\\011", "\t")
            .replace("\\012", "\n")
            .replace("\\134", "\\"));
  }
}
