package dev.berm.changes;

import dev.berm.policy.Guards;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.Optional;

/** Fills new held changes with changes to one folder that were not made under a layer. */
public final class ImportedChanges {
  private final Held held;
  private final Layer layer;
  private final Baseline baseline;
  private final Modes modes;

  /** What an attempt that was cut short left in the held changes is dropped. */
  public ImportedChanges(Held held, FilePath root) throws IOException {
    held.discardAll();
    this.held = held;
    this.layer = held.addLayer(root, root, false);
    this.baseline = new Baseline(held.folder());
    this.modes = new Modes(held.folder());
    ExactFiles.makeFolders(baseline.copyOf(root).parent());
    layer.makeFolder(root, modes);
  }

  /**
   * Adds a change, after any to the folders above it.
   *
   * @param after empty for a deletion
   * @param hostChanged whether the host has changed the path too
   * @param base a file with the content that the change was made from, if that is known
   */
  public void add(
      FilePath path, Optional<Version> after, boolean hostChanged, Optional<FilePath> base)
      throws IOException {
    baseline.set(path, hostChanged || base.isPresent() ? Stamp.CHANGED : Stamp.of(Stat.of(path)));
    if (base.isPresent()) {
      int mode = Stat.of(path).map(Stat::mode).orElse(0600) & 0777;
      Contents.copy(base.get(), baseline.copyOf(path), mode | 0400);
    }
    if (!Stat.is(layer.held(layer.nearest(path)), Stat.Kind.FOLDER)) {
      return; // it goes with its folder
    }
    layer.makeWayTo(path, modes);
    if (after.isEmpty()) {
      Entries.makeWhiteout(layer.held(path));
    } else if (after.get().isFolder()) {
      Entries.makeFolder(layer.held(path));
      modes.replace(layer.held(path), after.get().mode());
    } else {
      Contents.copy(after.get().content(), layer.held(path), after.get().mode() | 0400);
    }
    for (FilePath at = path.parent(); at.within(layer.root()); at = at.parent()) {
      if (!baseline.knows(at)) {
        baseline.set(at, Stat.is(at, Stat.Kind.FOLDER) ? Stamp.of(Stat.of(at)) : Stamp.CHANGED);
      }
    }
  }

  /** Until this is called, the held changes are empty. */
  public void save(Guards guards) {
    baseline.save();
    held.addRun(held.name(), guards);
    held.save(0);
  }
}
