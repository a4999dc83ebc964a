package dev.berm.workspace.remote;

import dev.berm.core.os.FilePath;

/**
 * An overlay that is never mounted. The remote is sent the upper folder over the lower one, and its
 * changes are written to the upper one.
 *
 * @param top the path in the sandbox that both folders stand for
 * @param staged whether the upper folder is merged into the lower one as soon as it is fetched
 */
public record CopyLayer(FilePath top, FilePath lower, FilePath upper, boolean staged) {
  FilePath lowerOf(FilePath path) {
    return path.moved(top, lower);
  }

  FilePath upperOf(FilePath path) {
    return path.moved(top, upper);
  }
}
