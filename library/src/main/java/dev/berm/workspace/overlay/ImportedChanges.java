package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.ProtectedPaths;
import java.io.IOException;
import java.util.Optional;

/** Fills new held changes with changes to one folder that were not made under a layer. */
public final class ImportedChanges {
  private final ChangeStore store;
  private final UpperDir dir;
  private final Baseline baseline;
  private final SavedPermissions permissions;

  /** Drops whatever an interrupted attempt left in the store. */
  public ImportedChanges(ChangeStore store, FilePath root) throws IOException {
    store.discardAll();
    this.store = store;
    this.dir = store.addLayer(root, root);
    this.baseline = new Baseline(store.folder());
    this.permissions = new SavedPermissions(store.folder());
    NoFollowFiles.makeFolders(baseline.copyOf(root).parent());
    dir.makeFolder(root, permissions);
  }

  /**
   * Adds a change, after any to the folders above it.
   *
   * @param after empty for a deletion
   * @param hostChanged whether the host has changed the path too
   * @param base a file with the content that the change was made from, if that is known
   */
  public void add(
      FilePath path, Optional<FileVersion> after, boolean hostChanged, Optional<FilePath> base)
      throws IOException {
    baseline.set(
        path, hostChanged || base.isPresent() ? StatFingerprint.CHANGED : StatFingerprint.at(path));
    if (base.isPresent()) {
      int mode = Stat.of(path).map(Stat::permissions).orElse(0600);
      FileContents.copy(base.get(), baseline.copyOf(path), mode | 0400);
    }
    if (!Stat.isFolder(dir.pathOf(dir.nearest(path)))) {
      return; // a whiteout or a file already covers its parent
    }
    dir.makeParents(path, permissions);
    if (after.isEmpty()) {
      NoFollowDirs.makeWhiteout(dir.pathOf(path));
    } else if (after.get().isFolder()) {
      NoFollowDirs.makeFolder(dir.pathOf(path));
      permissions.replace(dir.pathOf(path), after.get().mode());
    } else {
      FileContents.copy(after.get().content(), dir.pathOf(path), after.get().mode() | 0400);
    }
    for (FilePath at = path.parent(); at.within(dir.root()); at = at.parent()) {
      if (!baseline.knows(at)) {
        baseline.set(at, Stat.isFolder(at) ? StatFingerprint.at(at) : StatFingerprint.CHANGED);
      }
    }
  }

  /** Until this is called, the held changes are empty. */
  public void save(ProtectedPaths paths) {
    baseline.save();
    store.addRun(store.name(), paths);
    store.save(0);
  }
}
