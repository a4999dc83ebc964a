package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.Threads;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.ProtectedPaths;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A run's use of a {@link ChangeStore}: it prepares the layers, and normalizes them afterwards. */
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
    store.save(store.launch().reset());
    GitStateWriter.forRun(store);
    redaction.redact(store, files);
    new SavedPermissions(store.folder()).restore();
    List<FilePath> folders =
        used.stream().filter(dir -> dir.root().equals(dir.top())).map(UpperDir::root).toList();
    this.launchRecorder =
        Thread.ofPlatform()
            .daemon()
            .start(() -> store.launch().record(paths.gitFolders(), folders, () -> ended));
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
        earlier.orElseGet(() -> store.addLayer(root, Stat.isFolder(root) ? root : root.parent()));
    if (!Stat.exists(dir.upper())) {
      dir.makeFolder(dir.top(), new SavedPermissions(store.folder()));
    }
    UpperDir.resetWorkDir(dir.work());
    return dir;
  }

  public ChangeStore held() {
    return store;
  }

  /** The layers to mount. */
  public List<UpperDir> layers() {
    return List.copyOf(used);
  }

  /** For a run on a copy, whose base must be recorded before any file is read for it. */
  public void awaitLaunchState() {
    Threads.awaitEnd(launchRecorder);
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
    Threads.awaitEnd(launchRecorder);
  }

  @Override
  public void close() {
    stopLaunchRecorder();
    store.close();
  }
}
