package dev.berm.workspace.overlay;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.os.NoFollowDirs;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Folders that a sandbox closed with chmod, opened for their owner until this is closed. */
public final class OpenedFolders implements AutoCloseable {
  private final NavigableMap<FilePath, Integer> modes = new TreeMap<>();

  /** Adds permission bits to a folder that has the given mode. */
  public void open(FilePath folder, int mode, int bits) throws Errno {
    NoFollowDirs.setMode(folder, mode | bits);
    modes.put(folder, mode);
  }

  /** Restores children first, while their parents can still be searched. */
  @Override
  public void close() throws Errno {
    for (Map.Entry<FilePath, Integer> folder : modes.descendingMap().entrySet()) {
      NoFollowDirs.setMode(folder.getKey(), folder.getValue());
    }
  }
}
