package dev.berm.changes;

import dev.berm.sys.Stat;
import dev.berm.text.FilePath;

/**
 * One side of a change: a file, a link or a folder. On the host's side it may be any kind.
 *
 * @param mode the permission bits, without set-id bits
 * @param content a real path at which this version can be read
 */
public record Version(Stat.Kind kind, int mode, long size, FilePath content) {
  public boolean isFolder() {
    return kind == Stat.Kind.FOLDER;
  }
}
