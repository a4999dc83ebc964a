package dev.berm.workspace.overlay;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Gives the owner access to what a sandbox left unreadable or read-only in a layer, and remembers
 * the sandbox's modes. Each is written to modes.v1 before the chmod, so that a crash loses none.
 */
public final class SavedPermissions {
  private final FilePath file;
  private final NavigableMap<FilePath, Integer> modes = new TreeMap<>();

  public SavedPermissions(FilePath folder) throws IOException {
    this.file = file(folder);
    for (String word : OsText.words(NoFollowFiles.readOrEmpty(file, 1 << 30))) {
      int slash = word.indexOf('/');
      modes.put(folder.resolve(word.substring(slash + 1)), Integer.parseInt(word, 0, slash, 8));
    }
  }

  public static FilePath file(FilePath folder) {
    return folder.child("modes.v1");
  }

  public int of(FilePath held, Stat stat) {
    return (modes.isEmpty() ? stat.mode() : modes.getOrDefault(held, stat.mode())) & 0777;
  }

  void open(FilePath held, Stat stat) throws IOException {
    int needed = stat.isFolder() ? 0700 : stat.isFile() ? 0400 : 0;
    if ((stat.mode() & needed) != needed) {
      note(held, stat.mode());
      NoFollowDirs.setMode(held, stat.mode() | needed);
    }
  }

  /** Records another mode for a folder, which stays open to its owner. */
  public void replace(FilePath folder, int mode) throws IOException {
    if (modes.containsKey(folder) || (mode & 0700) != 0700) {
      note(folder, mode);
    }
    NoFollowDirs.setMode(folder, mode | 0700);
  }

  /** Records the mode of a file that is about to be moved into a layer, and makes it readable. */
  public void adopt(FilePath from, Stat stat, FilePath held, int mode) throws IOException {
    boolean closed = stat.isFile() && (stat.mode() & 0400) == 0;
    if (closed || modes.containsKey(held) || stat.permissions() != (mode & 0777)) {
      note(held, mode);
    }
    if (closed
        && stat.links() == 1
        && stat.owner() == CurrentProcess.uid()) { // another hard link would be the user's
      NoFollowDirs.setMode(from, stat.mode() | 0400);
    }
  }

  private void note(FilePath held, int mode) throws IOException {
    String word = Integer.toOctalString(mode) + "/" + held.relativeTo(file.parent());
    try (Fd out = NoFollowFiles.openForAppending(file)) {
      out.write(OsText.encode(word + "\0"));
    }
    modes.put(held, mode);
  }

  /** Restores the recorded modes, for a run that continues on the layers. */
  void restore() throws IOException {
    for (Map.Entry<FilePath, Integer> entry : modes.descendingMap().entrySet()) {
      if (Stat.is(entry.getKey(), Stat.Kind.FILE) || Stat.isFolder(entry.getKey())) {
        NoFollowDirs.setMode(entry.getKey(), entry.getValue());
      }
    }
    NoFollowDirs.remove(file);
    modes.clear();
  }
}
