package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The protected files that a run wrote, which wait for {@code berm apply --protected}. They are
 * held changes with one layer, over the root folder. It is locked only during an operation, so the
 * user may apply or discard in between. Thread-safe.
 */
public final class HeldFiles {
  /** Makes a file, a link or a whiteout at a free name. */
  private interface EntryWriter {
    void make(FilePath draft) throws IOException;
  }

  private interface LockedAction {
    void run(ChangeStore store) throws IOException;
  }

  /** Several calls of this object's methods, under one lock. */
  public interface Batch {
    void run() throws IOException;
  }

  private record Cached(Optional<Stat> file, Baseline baseline) {}

  private final Project project;
  private final FilePath folder;
  private final UpperDir dir;
  private final Set<FilePath> repositories = new HashSet<>();
  private Optional<ChangeStore> batch = Optional.empty();
  private volatile Optional<Cached> cached = Optional.empty();

  /** The name must not be that of a {@link OverlaySession}, which keeps its lock throughout. */
  public HeldFiles(Project project, String name) {
    this.project = project;
    this.folder = ChangeStore.folderOf(project, name);
    this.dir =
        new UpperDir(FilePath.ROOT, FilePath.ROOT, ChangeStore.layerFolder(folder, 0), true, false);
  }

  /**
   * A link's content is its target. A file stays readable to its owner, so that it can be shown.
   */
  public void hold(FilePath path, Stat.Kind kind, int mode, byte[] content) throws IOException {
    put(
        path,
        draft -> {
          if (kind == Stat.Kind.LINK) {
            NoFollowDirs.makeLink(draft, OsText.decode(content));
          } else {
            NoFollowDirs.makeFile(draft, content);
            NoFollowDirs.setMode(draft, (mode & 0777) | 0400);
          }
        });
  }

  /** Holds a copy of a file or link. */
  public void hold(FilePath path, FileVersion version) throws IOException {
    put(path, draft -> FileContents.copy(version.content(), draft, version.mode() | 0400));
  }

  void holdDeletion(FilePath path) throws IOException {
    put(path, NoFollowDirs::makeWhiteout);
  }

  /** Forgets what is held at a path. If nothing is, this costs one statx. */
  public void drop(FilePath path) throws IOException {
    if (hasAnythingAt(path)) {
      locked(_ -> remove(path));
    }
  }

  /** False means that {@link #drop} and {@link #moved} have nothing to do there. */
  public boolean hasAnythingAt(FilePath path) {
    return Stat.exists(dir.pathOf(path));
  }

  /** Returns false, and does nothing, while a command of the user's has the changes open. */
  public synchronized boolean runIfFree(Batch calls) throws IOException {
    try (ChangeStore store = ChangeStore.takeIfFree(project, folder.name()).orElse(null)) {
      batch = Optional.ofNullable(store);
      if (store != null) {
        calls.run();
      }
      return store != null;
    } catch (BermException e) {
      throw new IOException(e.getMessage(), e);
    } finally {
      batch = Optional.empty();
    }
  }

  /** Follows the rename of a folder, with what is held beneath it. */
  public void moved(FilePath fromFolder, FilePath toFolder) throws IOException {
    if (fromFolder.equals(toFolder) || !hasAnythingAt(fromFolder)) {
      return;
    }
    locked(_ -> {
      Baseline baseline = baseline();
      for (FilePath from : heldBeneath(fromFolder)) {
        FilePath to = from.moved(fromFolder, toFolder);
        remove(to);
        NoFollowDirs.remove(baseline.copyOf(to));
        if (Stat.exists(baseline.copyOf(from))) {
          NoFollowDirs.hardLink(baseline.copyOf(from), baseline.copyOf(to));
        }
        makeParents(to);
        NoFollowDirs.replace(dir.pathOf(from), dir.pathOf(to));
        NoFollowDirs.remove(baseline.copyOf(from));
        reopen(to);
      }
      List<FilePath> before = List.copyOf(repositories);
      repositories.clear();
      before.forEach(at -> repositories.add(at.moved(fromFolder, toFolder)));
    });
  }

  /** The file or link that is held at a path. This never waits for the lock. */
  public Optional<FileVersion> version(FilePath path) {
    return entry(path)
        .filter(stat -> stat.kind() != Stat.Kind.DEVICE && !baseline().isResolved(path))
        .map(stat -> FileVersion.of(dir.pathOf(path), stat));
  }

  /** The paths still held. If there are none, and no apply to undo, nothing stays on the disk. */
  public List<FilePath> finish() throws IOException {
    List<FilePath> paths = new ArrayList<>();
    if (Stat.exists(folder)
        && ChangeStore.layers(project, folder.name()).stream().allMatch(at -> at.root().isRoot())) {
      locked(store -> {
        for (FilePath gone : EnclosingRepositories.gone(repositories)) {
          for (FilePath path : heldBeneath(gone)) {
            remove(path);
          }
        }
        List<PathChange> changes = store.compare().changeSet().changes();
        new SeenChanges(store).list(changes);
        changes.stream()
            .filter(change -> !FileVersion.isFolder(change.after()))
            .forEach(change -> paths.add(change.path()));
        if (paths.isEmpty() && ApplyFolders.names(project, store.name()).isEmpty()) {
          store.delete();
        } else {
          SyncBatch sync = new SyncBatch();
          sync.addAllAround(folder);
          sync.run();
        }
      });
    }
    return List.copyOf(paths);
  }

  /** Makes the host's present version the baseline for a path. */
  void rebase(FilePath path) throws IOException {
    locked(_ -> keepBase(path));
  }

  private void put(FilePath path, EntryWriter writer) throws IOException {
    locked(store -> {
      if (store.layers().isEmpty()) {
        NoFollowDirs.removeTree(dir.store()); // a discard may have been cut short
        store.addLayer(dir.root(), dir.top(), true, false);
        store.save(0);
      }
      // An edit that the host made since the first version was held stays a conflict.
      if (entry(path).isEmpty() || baseline().isResolved(path)) {
        remove(path);
        reopen(path);
        keepBase(path);
      }
      makeParents(path);
      replace(dir.pathOf(path), writer);
      repositories.addAll(EnclosingRepositories.of(path));
    });
  }

  private synchronized void locked(LockedAction operation) throws IOException {
    if (batch.isPresent()) {
      operation.run(batch.get());
      return;
    }
    try (ChangeStore store = ChangeStore.await(project, folder.name())) {
      operation.run(store);
    } catch (BermException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private void replace(FilePath file, EntryWriter writer) throws IOException {
    FilePath draft = folder.child("draft");
    NoFollowDirs.remove(draft);
    writer.make(draft);
    NoFollowDirs.replace(draft, file);
  }

  /** Copies the host's file, which spares rewriting the whole baseline for each held file. */
  private void keepBase(FilePath path) throws IOException {
    FilePath copy = baseline().copyOf(path);
    NoFollowFiles.makeFolders(copy.parent());
    NoFollowDirs.remove(copy);
    Optional<Stat> host = Stat.of(path).filter(stat -> !stat.isFolder());
    if (host.isPresent()) {
      try {
        replace(copy, draft -> FileContents.copy(path, draft, host.get().permissions()));
      } catch (Errno unreadable) {
        Baseline baseline = new Baseline(folder);
        baseline.set(path, StatFingerprint.of(host));
        baseline.save();
      }
    }
  }

  /** Forgets the fingerprint that an apply, a discard or an undo left for a path. */
  private void reopen(FilePath path) {
    if (baseline().knows(path)) {
      Baseline baseline = new Baseline(folder);
      baseline.unset(path);
      baseline.save();
    }
  }

  /** Creates a path's parents in the layer, and removes whatever is held in the way. */
  private void makeParents(FilePath path) throws IOException {
    FilePath at = FilePath.ROOT;
    int mode = 0755;
    NoFollowFiles.makeFolders(dir.upper());
    for (String name : path.parent().names()) {
      at = at.child(name);
      if (Stat.isFolder(at)) {
        mode = Stat.of(at).map(Stat::mode).orElse(mode) & 0775;
      }
      if (!Stat.isFolder(dir.pathOf(at))) {
        NoFollowDirs.remove(dir.pathOf(at));
        NoFollowDirs.makeFolder(dir.pathOf(at), mode | 0700);
      }
    }
    if (Stat.isFolder(dir.pathOf(path))) {
      NoFollowDirs.removeTree(dir.pathOf(path));
    }
  }

  private void remove(FilePath path) throws IOException {
    if (entry(path).isPresent()) {
      NoFollowDirs.remove(dir.pathOf(path));
      NoFollowDirs.remove(baseline().copyOf(path));
    }
  }

  /** The layer's file, link or whiteout at a path. A held link on the way is not followed. */
  private Optional<Stat> entry(FilePath path) {
    return Stat.of(dir.pathOf(path)).filter(stat -> !stat.isFolder() && dir.has(path));
  }

  private List<FilePath> heldBeneath(FilePath top) {
    List<FilePath> paths = new ArrayList<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(dir.pathOf(top))) {
      FilePath path = top.child(entry.name());
      if (entry.kind() == Stat.Kind.FOLDER) {
        paths.addAll(heldBeneath(path));
      } else if (!baseline().isResolved(path)) {
        paths.add(path);
      }
    }
    return paths;
  }

  /** A cached copy, for reading only. It is parsed again once a command has changed the file. */
  private Baseline baseline() {
    Optional<Stat> file = Stat.of(Baseline.file(folder));
    Optional<Cached> valid = cached.filter(known -> known.file().equals(file));
    Cached current = valid.orElseGet(() -> new Cached(file, new Baseline(folder)));
    cached = Optional.of(current);
    return current.baseline();
  }
}
