package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;

/**
 * Holds the changes to one file or folder of the host, in the form of an overlay's upper layer.
 *
 * @param top the host's folder that the layer stands for: the root, or the folder that holds it
 * @param store the layer's own folder
 * @param protectedOnly whether it holds only protected files, of a run that worked in place
 * @param fromUndo whether an undo took its content from the host, so that it needs no consent
 */
public record UpperDir(
    FilePath root, FilePath top, FilePath store, boolean protectedOnly, boolean fromUndo)
    implements FileVersion.Locator {
  public FilePath upper() {
    return store.child("upper");
  }

  public FilePath work() {
    return store.child("work");
  }

  /** A volatile overlay leaves work/incompat/volatile behind, which fails the next mount. */
  static void resetWorkDir(FilePath work) throws IOException {
    NoFollowDirs.removeTree(work);
    NoFollowDirs.makeFolder(work);
  }

  /** Whether this is the layer of {@link HeldFiles}, whose folders only lead to its files. */
  public boolean holdsOnlyFiles() {
    return protectedOnly && root.isRoot();
  }

  /** Where the layer keeps its version of a path of the host. */
  @Override
  public FilePath pathOf(FilePath path) {
    return path.equals(top) ? upper() : store.child("upper/".concat(path.relativeTo(top)));
  }

  /**
   * The path, or the nearest one above it, at which the layer has an entry. No link is followed.
   */
  public FilePath nearest(FilePath path) {
    if (path.equals(top)) {
      return top;
    }
    FilePath above = nearest(path.parent());
    return above.equals(path.parent()) && Stat.isFolder(pathOf(above)) && Stat.exists(pathOf(path))
        ? path
        : above;
  }

  /** Whether the layer has an entry at this very path. */
  boolean has(FilePath path) {
    return nearest(path).equals(path);
  }

  /** Makes the folders on the way to a path, with the modes that they have on the host. */
  void makeParents(FilePath path, SavedPermissions permissions) throws IOException {
    FilePath folder = path.parent();
    if (folder.within(top) && !Stat.exists(pathOf(folder))) {
      makeParents(folder, permissions);
      makeFolder(folder, permissions);
    }
  }

  void makeFolder(FilePath folder, SavedPermissions permissions) throws IOException {
    NoFollowFiles.makeFolders(pathOf(folder));
    permissions.replace(pathOf(folder), Stat.of(folder).map(Stat::mode).orElse(0700));
  }
}
