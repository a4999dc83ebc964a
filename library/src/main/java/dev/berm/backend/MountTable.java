package dev.berm.backend;

import dev.berm.host.Host;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.List;

/** The kernel's list of this process's mounts. */
public final class MountTable {
  private MountTable() {}

  public static List<String> lines() {
    return OsText.split(Host.textOf(FilePath.of("/proc/self/mountinfo")), '\n');
  }

  public static FilePath point(String line) {
    return path(line, 4);
  }

  /** The part of its file system that a mount shows. */
  static FilePath root(String line) {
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
