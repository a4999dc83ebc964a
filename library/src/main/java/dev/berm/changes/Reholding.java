package dev.berm.changes;

import dev.berm.git.GitFile;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Flush;
import dev.berm.sys.OpenFolders;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Turns what an undo took from the host into held changes. A later version that is held already
 * stays, and the one taken away then stays with the journal. This may be repeated after a crash.
 */
final class Reholding {
  private final Journal undo;
  private final Held held;
  private final OpenFolders folders;
  private final Flush flush;
  private final Baseline baseline;
  private final Modes modes;

  /** The folders that are ready in a layer, and whether each was new, and so empty. */
  private final Map<FilePath, Boolean> ready = new HashMap<>();

  /** The latest path at which a layer has no folder, which settles everything beneath. */
  private Optional<FilePath> cover = Optional.empty();

  /** A further name for it costs less than a new one. */
  private Optional<FilePath> whiteout = Optional.empty();

  private final boolean hadBases;

  Reholding(Journal undo, OpenFolders folders, Flush flush) throws IOException {
    this.undo = undo;
    this.held = Held.of(undo);
    this.folders = folders;
    this.flush = flush;
    this.baseline = new Baseline(held.folder());
    this.modes = new Modes(held.folder());
    this.hadBases = !ExactFiles.listIfPossible(baseline.copyOf(FilePath.ROOT).parent()).isEmpty();
    for (FilePath root : FilePath.outermost(undo.roots())) {
      if (held.layerOf(root).isEmpty()) {
        held.addLayer(root, root.parent(), false, true); // the root itself may come or go
      }
    }
  }

  /** Git rewrites its own files in passing, so a change to one is told by its content. */
  static boolean needsBase(Step step) {
    FilePath git = step.gitFolder();
    return step.after() == Stat.Kind.FILE
        && !git.isRoot()
        && !step.path().equals(git)
        && GitFile.of(OsText.split(step.path().relativeTo(git), '/')) != GitFile.OBJECT;
  }

  /**
   * Holds what one step took away. Give the steps in their order.
   *
   * @param stamp that of the path now, or one that makes it a conflict
   */
  void hold(int number, Step step, String stamp) throws IOException {
    FilePath path = step.path();
    Optional<Layer> layer = layerOf(step);
    if (layer.isEmpty()) {
      return;
    }
    boolean kept = false;
    if (!isCovered(path) && (path.equals(layer.get().top()) || enter(layer.get(), path.parent()))) {
      kept = put(layer.get(), step, undo.old(number));
    }
    // The layer may have got a second name of the host's file, and that changed its stamp.
    Optional<Stat> same = step.changesOnlyMode() ? Stat.of(path) : Optional.empty();
    baseline.set(path, Stamp.fitsButForMode(step.stamp(), same) ? Stamp.of(same) : stamp);
    boolean asApplied = kept && undo.undoesApply();
    if (hadBases && !asApplied && !stamp.equals(Stamp.CHANGED)) {
      ExactFiles.remove(baseline.copyOf(path));
    }
    if (needsBase(step) && !stamp.equals(Stamp.CHANGED)) {
      keepBase(step);
    }
  }

  private void keepBase(Step step) throws Errno {
    FilePath copy = baseline.copyOf(step.path());
    ExactFiles.makeFolders(copy.parent());
    ExactFiles.remove(copy);
    try {
      Contents.copy(step.path(), copy, step.afterMode() & 0777);
      flush.add(copy);
    } catch (Errno e) {
      ExactFiles.remove(copy); // without it, more counts as a conflict
    }
  }

  /** An earlier Berm forgot the layers when their changes were discarded. */
  private Optional<Layer> layerOf(Step step) {
    Optional<Layer> layer = held.layerOf(step.path());
    if (layer.isPresent() || !undo.undoesApply()) {
      return layer;
    }
    FilePath project = held.project().root();
    FilePath root =
        !held.isReview() && held.layers().isEmpty()
            ? FilePath.ROOT
            : step.path().within(project) ? project : step.path();
    return Optional.of(
        held.addLayer(root, root.equals(project) ? root : root.parent(), root.isRoot()));
  }

  private boolean isCovered(FilePath path) {
    return cover.isPresent() && path.within(cover.get());
  }

  /** Makes the way to a folder in the layer. False if a change that is still held removes it. */
  private boolean enter(Layer layer, FilePath folder) throws IOException {
    FilePath own = layer.held(folder);
    if (ready.containsKey(own)) {
      return true;
    }
    if (!folder.equals(layer.top()) && !enter(layer, folder.parent())) {
      return false;
    }
    Optional<Stat> entry = Stat.of(own);
    if (entry.isPresent() && entry.get().kind() == Stat.Kind.FOLDER) {
      ready.put(own, false);
    } else if (entry.isPresent() && !baseline.isClosed(folder)) {
      cover = Optional.of(folder);
      return false;
    } else {
      makeFolder(folder, own, entry);
    }
    if (folder.within(layer.root()) && !baseline.knows(folder) && !layer.holdsOnlyFiles()) {
      int step = undo.find(folder); // which has opened it
      int mode =
          step >= 0
              ? undo.steps().get(step).beforeMode()
              : Stat.of(folder).map(Stat::mode).orElse(0700);
      modes.replace(own, mode & 0777);
      baseline.set(folder, Stamp.ofFolder(mode));
    }
    return true;
  }

  /** Deletions that went with the entry which the folder replaces go on, each by itself. */
  private void makeFolder(FilePath folder, FilePath own, Optional<Stat> entry) throws IOException {
    if (entry.isPresent()) {
      folders.remove(own);
    }
    for (FilePath at = own; !Stat.exists(at); at = at.parent()) {
      flush.add(at);
    }
    ExactFiles.makeFolders(own);
    modes.replace(own, Stat.of(folder).map(Stat::mode).orElse(0700) & 0777);
    ready.put(own, entry.isEmpty());
    for (ExactFiles.Entry child :
        entry.isPresent() ? ExactFiles.listIfPossible(folder) : List.<ExactFiles.Entry>of()) {
      if (baseline.knows(folder.child(child.name()))) {
        makeWhiteout(own.child(child.name()));
      }
    }
  }

  /** Returns whether the layer's entry is the one that was applied. */
  private boolean put(Layer layer, Step step, FilePath old) throws IOException {
    FilePath path = step.path();
    FilePath own = layer.held(path);
    Optional<Stat> entry =
        ready.getOrDefault(own.parent(), false) ? Optional.empty() : Stat.of(own);
    boolean open = entry.isPresent() && !baseline.isClosed(path);
    if (entry.isPresent() && entry.get().kind() == Stat.Kind.FOLDER && (open || step.hadFolder())) {
      ready.put(own, false);
      boolean onlyLeads =
          !baseline.knows(path)
              || baseline.stamp(path).equals(Stamp.ofFolder(modes.of(own, entry.get())));
      if (step.hadFolder() && (!open || onlyLeads)) {
        modes.replace(own, step.beforeMode() & 0777);
        flush.add(own);
      }
      return false;
    }
    if (step.hadFolder() && !open) {
      makeFolder(path, own, entry);
      modes.replace(own, step.beforeMode() & 0777);
      return false;
    }
    cover = Optional.of(path);
    return !open && putFile(step, old, own, entry);
  }

  private boolean putFile(Step step, FilePath old, FilePath own, Optional<Stat> entry)
      throws IOException {
    Optional<Stat> taken = step.hadFile() ? Stat.of(old) : Optional.empty();
    boolean hadContent = step.before() == Stat.Kind.FILE || step.before() == Stat.Kind.LINK;
    if (hadContent && entry.isPresent() && entry.get().kind() == step.before()) {
      if (taken.isEmpty()) {
        return undo.undoesApply(); // it was moved before a crash
      }
      if (undo.undoesApply()) {
        if (taken.get().size() == entry.get().size()
            && taken.get().modified() == entry.get().modified()) {
          folders.remove(old);
        }
        return true;
      }
    }
    if (entry.isPresent() && entry.get().kind() == Stat.Kind.FOLDER) {
      folders.close();
      Entries.move(own, old.parent().child(old.name() + ".folder")); // it may hold a run's work
    } else if (entry.isPresent()) {
      folders.remove(own);
    }
    if (taken.isPresent()) {
      modes.adopt(old, taken.get(), own, step.beforeMode());
      folders.move(old, own);
      flush.addName(old);
      flush.addName(own);
    } else if (!step.changesOnlyMode()) {
      makeWhiteout(own);
    }
    return false;
  }

  private void makeWhiteout(FilePath own) throws Errno {
    if (whiteout.isEmpty()
        || !Stat.is(whiteout.get(), Stat.Kind.DEVICE)
        || !folders.tryHardLink(whiteout.get(), own)) {
      folders.makeWhiteout(own);
      whiteout = Optional.of(own);
    }
    flush.addName(own);
  }

  void finish() throws IOException {
    flush.add(Modes.file(held.folder()));
    flush.addName(held.folder());
    baseline.save(flush);
    held.saveUndone(Instant.ofEpochMilli(Long.parseLong(undo.name())), flush);
  }
}
