package dev.berm.workspace.apply;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFolders;
import dev.berm.os.SyncBatch;
import dev.berm.workspace.overlay.Baseline;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.SavedPermissions;
import dev.berm.workspace.overlay.StatFingerprint;
import dev.berm.workspace.overlay.UpperDir;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Turns what an undo took from the host into held changes. A later version that is already held
 * stays, and the one taken away then stays with the journal. It can be repeated after a crash.
 */
final class UndoneChanges {
  private final ApplyJournal undo;
  private final ChangeStore store;
  private final OpenFolders folders;
  private final SyncBatch batch;
  private final Baseline baseline;
  private final SavedPermissions permissions;

  /** The folders that are ready in a layer, and whether each was new, and so empty. */
  private final Map<FilePath, Boolean> ready = new HashMap<>();

  /** The latest path at which a layer has a file or whiteout, which covers everything beneath. */
  private Optional<FilePath> cover = Optional.empty();

  /** A hard link to an existing whiteout costs less than mknod. */
  private Optional<FilePath> whiteout = Optional.empty();

  private final boolean hadBases;

  UndoneChanges(ApplyJournal undo, OpenFolders folders, SyncBatch batch) throws IOException {
    this.undo = undo;
    this.store = ChangeStore.reread(undo.project(), undo.held(), undo.opened());
    this.folders = folders;
    this.batch = batch;
    this.baseline = new Baseline(store.folder());
    this.permissions = new SavedPermissions(store.folder());
    this.hadBases =
        !NoFollowFiles.listIfPossible(baseline.copyOf(FilePath.ROOT).parent()).isEmpty();
    for (FilePath root : FilePath.outermost(undo.roots())) {
      if (store.layerOf(root).isEmpty()) {
        store.addLayer(root, root.parent(), false, true); // the root itself may come or go
      }
    }
  }

  /** Git rewrites its own files without changing them, so those are compared by content. */
  static boolean needsBase(ApplyStep step) {
    FilePath git = step.gitFolder();
    return step.after() == Stat.Kind.FILE
        && !git.isRoot()
        && !step.path().equals(git)
        && GitPath.in(git, step.path()).kind() != GitPathKind.OBJECT;
  }

  /**
   * Holds what one step took away. Give the steps in their order.
   *
   * @param stamp that of the path now, or one that makes it a conflict
   */
  void hold(int number, ApplyStep step, String stamp) throws IOException {
    FilePath path = step.path();
    Optional<UpperDir> layer = layerOf(step);
    if (layer.isEmpty()) {
      return;
    }
    UpperDir dir = layer.get();
    boolean covered = cover.isPresent() && path.within(cover.get());
    boolean reachable = !covered && (path.equals(dir.top()) || enter(dir, path.parent()));
    boolean kept = reachable && put(dir, step, undo.old(number));
    // A hard link into the layer has changed the ctime of the host's file.
    Optional<Stat> same = step.changesOnlyMode() ? Stat.of(path) : Optional.empty();
    baseline.set(
        path,
        StatFingerprint.fitsButForMode(step.stamp(), same) ? StatFingerprint.of(same) : stamp);
    boolean asApplied = kept && undo.undoesApply();
    if (hadBases && !asApplied && !stamp.equals(StatFingerprint.CHANGED)) {
      NoFollowDirs.remove(baseline.copyOf(path));
    }
    if (needsBase(step) && !stamp.equals(StatFingerprint.CHANGED)) {
      keepBase(step);
    }
  }

  private void keepBase(ApplyStep step) throws Errno {
    FilePath copy = baseline.copyOf(step.path());
    NoFollowFiles.makeFolders(copy.parent());
    NoFollowDirs.remove(copy);
    try {
      FileContents.copy(step.path(), copy, step.afterMode() & 0777);
      batch.add(copy);
    } catch (Errno e) {
      NoFollowDirs.remove(copy); // without it, more counts as a conflict
    }
  }

  /** An earlier Berm forgot the layers when their changes were discarded. */
  private Optional<UpperDir> layerOf(ApplyStep step) {
    Optional<UpperDir> layer = store.layerOf(step.path());
    if (layer.isPresent() || !undo.undoesApply()) {
      return layer;
    }
    FilePath project = store.project().root();
    FilePath root =
        !store.isReview() && store.layers().isEmpty()
            ? FilePath.ROOT
            : step.path().within(project) ? project : step.path();
    return Optional.of(
        store.addLayer(root, root.equals(project) ? root : root.parent(), root.isRoot(), false));
  }

  /** Creates a folder and its parents in the layer. False if a held change removes it. */
  private boolean enter(UpperDir dir, FilePath folder) throws IOException {
    FilePath own = dir.pathOf(folder);
    if (ready.containsKey(own)) {
      return true;
    }
    if (!folder.equals(dir.top()) && !enter(dir, folder.parent())) {
      return false;
    }
    Optional<Stat> entry = Stat.of(own);
    if (entry.filter(Stat::isFolder).isPresent()) {
      ready.put(own, false);
    } else if (entry.isPresent() && !baseline.isResolved(folder)) {
      cover = Optional.of(folder);
      return false;
    } else {
      makeFolder(folder, own, entry);
    }
    if (folder.within(dir.root()) && !baseline.knows(folder) && !dir.holdsOnlyFiles()) {
      int step = undo.find(folder); // a step has made it writable for now
      int mode =
          step >= 0
              ? undo.steps().get(step).beforeMode()
              : Stat.of(folder).map(Stat::mode).orElse(0700);
      permissions.replace(own, mode & 0777);
      baseline.set(folder, StatFingerprint.ofFolder(mode));
    }
    return true;
  }

  /** If the folder replaces a whiteout, each known entry beneath gets a whiteout of its own. */
  private void makeFolder(FilePath folder, FilePath own, Optional<Stat> entry) throws IOException {
    if (entry.isPresent()) {
      folders.remove(own);
    }
    for (FilePath at = own; !Stat.exists(at); at = at.parent()) {
      batch.add(at);
    }
    NoFollowFiles.makeFolders(own);
    permissions.replace(own, Stat.of(folder).map(Stat::permissions).orElse(0700));
    ready.put(own, entry.isEmpty());
    for (FilePath child : entry.isPresent() ? NoFollowDirs.children(folder) : List.<FilePath>of()) {
      if (baseline.knows(child)) {
        makeWhiteout(own.child(child.name()));
      }
    }
  }

  /** Returns whether the layer's entry is the one that was applied. */
  private boolean put(UpperDir dir, ApplyStep step, FilePath old) throws IOException {
    FilePath path = step.path();
    FilePath own = dir.pathOf(path);
    Optional<Stat> entry =
        ready.getOrDefault(own.parent(), false) ? Optional.empty() : Stat.of(own);
    boolean open = entry.isPresent() && !baseline.isResolved(path);
    if (entry.filter(Stat::isFolder).isPresent() && (open || step.hadFolder())) {
      ready.put(own, false);
      String stamp = StatFingerprint.ofFolder(permissions.of(own, entry.orElseThrow()));
      boolean onlyLeads = !baseline.knows(path) || baseline.stamp(path).equals(stamp);
      if (step.hadFolder() && (!open || onlyLeads)) {
        permissions.replace(own, step.beforeMode() & 0777);
        batch.add(own);
      }
      return false;
    }
    if (step.hadFolder() && !open) {
      makeFolder(path, own, entry);
      permissions.replace(own, step.beforeMode() & 0777);
      return false;
    }
    cover = Optional.of(path);
    return !open && putFile(step, old, own, entry);
  }

  private boolean putFile(ApplyStep step, FilePath old, FilePath own, Optional<Stat> entry)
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
    if (entry.filter(Stat::isFolder).isPresent()) {
      folders.close();
      // It is set aside and not removed, since it may hold a run's work.
      NoFollowDirs.move(own, old.parent().child(old.name() + ".folder"));
    } else if (entry.isPresent()) {
      folders.remove(own);
    }
    if (taken.isPresent()) {
      permissions.adopt(old, taken.get(), own, step.beforeMode());
      folders.move(old, own);
      batch.addName(old);
      batch.addName(own);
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
    batch.addName(own);
  }

  void finish() throws IOException {
    batch.add(SavedPermissions.file(store.folder()));
    batch.addName(store.folder());
    baseline.save(batch);
    store.saveUndone(Long.parseLong(undo.name()), batch);
  }
}
