package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.policy.FileView;
import dev.berm.policy.Guards;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** A run's use of held changes, from making the layers ready to settling them. */
public final class Session implements AutoCloseable {
  private final Held held;
  private final List<Layer> used = new ArrayList<>();
  private final LayerRedaction redaction = new LayerRedaction();
  private final Thread inventory;
  private volatile boolean ended;

  private Session(Held held, FileView files, String run) throws IOException {
    this.held = held;
    for (FilePath root : files.holding().roots()) {
      Layer layer = layerFor(root);
      if (!used.contains(layer)) {
        used.add(layer);
      }
    }
    Guards guards = Guards.of(files);
    held.addRun(run, guards);
    // The file systems' clock lags behind the system's by up to a tick.
    FilePath launch = Settling.launchFolder(held);
    Entries.removeTree(launch);
    Entries.makeFolder(launch);
    long start = Stat.of(launch).orElseThrow().changed();
    held.save(start);
    GitLaying.forRun(held);
    redaction.lay(held, files);
    new Modes(held.folder()).restore();
    this.inventory = Thread.ofPlatform().daemon().start(() -> takeStock(guards, start));
  }

  /** Makes new layers for a run, or continues on the changes of that name. */
  public static Session begin(
      Project project, FileView files, String run, Optional<String> earlier) {
    try {
      Held held =
          earlier.isPresent()
              ? Held.open(project, earlier.get())
              : Held.create(project, run, files.holding().review());
      try {
        if (earlier.isPresent()) {
          if (!held.isReview()) {
            throw new BermException(
                "run "
                    + held.name()
                    + " was not under review, so no run can continue on it; apply or discard its changes");
          }
          held.compare().dropClosed();
        }
        return new Session(held, files, run);
      } catch (IOException | RuntimeException e) {
        held.close();
        throw e;
      }
    } catch (IOException e) {
      throw new BermException(
          "make a layer in " + Held.home(project), e, "make room there, or set XDG_STATE_HOME");
    }
  }

  private Layer layerFor(FilePath root) throws IOException {
    Optional<Layer> earlier = held.layerOf(root);
    if (earlier.isEmpty() && held.layers().stream().anyMatch(layer -> layer.root().within(root))) {
      throw new BermException(
          root
              + " contains a folder whose changes are held already; continue with the same grants, or apply first");
    }
    Layer layer =
        earlier.orElseGet(() ->
            held.addLayer(root, Stat.is(root, Stat.Kind.FOLDER) ? root : root.parent(), false));
    if (!Stat.exists(layer.upper())) {
      layer.makeFolder(layer.top(), new Modes(held.folder()));
    }
    Entries.removeTree(
        layer.work()); // a volatile overlay leaves a mark that forbids the next mount
    Entries.makeFolder(layer.work());
    return layer;
  }

  /** Git rewrites its index, config and refs in passing, so they are compared with copies. */
  private void takeStock(Guards guards, long start) {
    FilePath launch = Settling.launchFolder(held);
    Set<FilePath> skipped = new HashSet<>(List.of(held.project().projects()));
    try {
      for (FilePath git : guards.gitFolders()) {
        skipped.add(git.child("objects"));
        for (String name : List.of("index", "config", "config.worktree")) {
          FilePath file = git.child(name);
          Optional<Stat> stat = Stat.of(file).filter(found -> found.kind() == Stat.Kind.FILE);
          if (stat.isPresent() && held.layerOf(file).isPresent()) {
            Contents.copy(file, launch.child("draft"), stat.get().mode() & 0777);
            Entries.move(launch.child("draft"), launch.child(Baseline.name(file)));
          }
        }
        if (held.layerOf(git).isPresent()) {
          RefsAtLaunch.take(held, git);
        }
      }
      List<FilePath> roots =
          used.stream().filter(layer -> layer.root().equals(layer.top())).map(Layer::root).toList();
      Inventory.take(roots, skipped, start, Settling.inventoryFile(held), () -> ended);
    } catch (IOException e) {
      ended = true; // with less known, more counts as a conflict
    }
  }

  public Held held() {
    return held;
  }

  /** The layers to mount. */
  public List<Layer> layers() {
    return List.copyOf(used);
  }

  /** Call this once nothing runs inside. Returns the large files that the layers had to copy. */
  public Map<FilePath, Long> end() {
    stopInventory();
    try {
      redaction.lift();
      return Settling.settle(held);
    } catch (IOException e) {
      throw new BermException(
          "record the changes in " + held.folder(),
          e,
          "make room there; they are kept, and berm diff tries again");
    }
  }

  private void stopInventory() {
    ended = true;
    while (inventory.isAlive()) {
      LockSupport.parkNanos(200_000);
    }
  }

  @Override
  public void close() {
    stopInventory();
    held.close();
  }
}
