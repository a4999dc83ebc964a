package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.FilePolicy;
import dev.berm.policy.ProtectedPaths;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** A run's use of held changes, from making the layers ready to settling them. */
public final class OverlaySession implements AutoCloseable {
  private final ChangeStore store;
  private final List<UpperDir> used = new ArrayList<>();
  private final LayerRedaction redaction = new LayerRedaction();
  private final Thread launchRecorder;
  private volatile boolean ended;

  private OverlaySession(ChangeStore store, FilePolicy files, String run) throws IOException {
    this.store = store;
    for (FilePath root : files.overlayRoots().roots()) {
      UpperDir dir = layerFor(root);
      if (!used.contains(dir)) {
        used.add(dir);
      }
    }
    ProtectedPaths paths = ProtectedPaths.of(files);
    store.addRun(run, paths);
    // The file systems' clock lags behind the system's by up to a tick.
    FilePath launch = OverlayNormalizer.launchFolder(store);
    NoFollowDirs.removeTree(launch);
    NoFollowDirs.makeFolder(launch);
    long start = Stat.of(launch).orElseThrow().changed();
    store.save(start);
    GitStateWriter.forRun(store);
    redaction.redact(store, files);
    new SavedPermissions(store.folder()).restore();
    this.launchRecorder = Thread.ofPlatform().daemon().start(() -> recordLaunchState(paths, start));
  }

  /** Makes new layers for a run, or continues on the changes of that name. */
  public static OverlaySession begin(
      Project project, FilePolicy files, String run, Optional<String> earlier) {
    try {
      ChangeStore store =
          earlier.isPresent()
              ? ChangeStore.open(project, earlier.get())
              : ChangeStore.create(project, run, files.overlayRoots().review());
      try {
        if (earlier.isPresent()) {
          if (!store.isReview()) {
            throw new BermException(
                "run "
                    + store.name()
                    + " was not under review, so no run can continue on it; apply or discard its changes");
          }
          store.compare().dropResolved();
        }
        return new OverlaySession(store, files, run);
      } catch (IOException | RuntimeException e) {
        store.close();
        throw e;
      }
    } catch (IOException e) {
      throw new BermException(
          "make a layer in " + ChangeStore.home(project),
          e,
          "make room there, or set XDG_STATE_HOME");
    }
  }

  private UpperDir layerFor(FilePath root) throws IOException {
    Optional<UpperDir> earlier = store.layerOf(root);
    if (earlier.isEmpty() && store.layers().stream().anyMatch(dir -> dir.root().within(root))) {
      throw new BermException(
          root
              + " contains a folder whose changes are held already; continue with the same grants, or apply first");
    }
    UpperDir dir =
        earlier.orElseGet(() ->
            store.addLayer(root, Stat.is(root, Stat.Kind.FOLDER) ? root : root.parent(), false));
    if (!Stat.exists(dir.upper())) {
      dir.makeFolder(dir.top(), new SavedPermissions(store.folder()));
    }
    NoFollowDirs.removeTree(
        dir.work()); // a volatile overlay leaves a mark that forbids the next mount
    NoFollowDirs.makeFolder(dir.work());
    return dir;
  }

  /** Git rewrites its index, config and refs in passing, so they are compared with copies. */
  private void recordLaunchState(ProtectedPaths paths, long start) {
    FilePath launch = OverlayNormalizer.launchFolder(store);
    Set<FilePath> skipped = new HashSet<>(List.of(store.project().projects()));
    try {
      for (FilePath git : paths.gitFolders()) {
        skipped.add(git.child("objects"));
        for (String name : List.of("index", "config", "config.worktree")) {
          FilePath file = git.child(name);
          Optional<Stat> stat = Stat.of(file).filter(found -> found.kind() == Stat.Kind.FILE);
          if (stat.isPresent() && store.layerOf(file).isPresent()) {
            FileContents.copy(file, launch.child("draft"), stat.get().mode() & 0777);
            NoFollowDirs.move(launch.child("draft"), launch.child(StateFile.nameFor(file)));
          }
        }
        if (store.layerOf(git).isPresent()) {
          RefsAtLaunch.take(store, git);
        }
      }
      List<FilePath> roots =
          used.stream().filter(dir -> dir.root().equals(dir.top())).map(UpperDir::root).toList();
      LaunchListing.take(
          roots, skipped, start, OverlayNormalizer.inventoryFile(store), () -> ended);
    } catch (IOException e) {
      ended = true; // with less known, more counts as a conflict
    }
  }

  public ChangeStore held() {
    return store;
  }

  /** The layers to mount. */
  public List<UpperDir> layers() {
    return List.copyOf(used);
  }

  /** Call this once nothing runs inside. Returns the large files that the layers had to copy. */
  public Map<FilePath, Long> end() {
    stopLaunchRecorder();
    try {
      redaction.restore();
      return OverlayNormalizer.normalize(store);
    } catch (IOException e) {
      throw new BermException(
          "record the changes in " + store.folder(),
          e,
          "make room there; they are kept, and berm diff tries again");
    }
  }

  private void stopLaunchRecorder() {
    ended = true;
    while (launchRecorder.isAlive()) {
      LockSupport.parkNanos(200_000);
    }
  }

  @Override
  public void close() {
    stopLaunchRecorder();
    store.close();
  }
}
