package dev.berm.workspace.remote;

import dev.berm.BermException;
import dev.berm.backend.Remote;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.os.SyncBatch;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.HeldHome;
import dev.berm.workspace.overlay.UpperDir;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * One run's copy of the workspace on a {@link Remote}. A project has one copy there for each run
 * that is live or unfetched at the same time, and here a folder with the manifest of each.
 */
public final class CopiedWorkspace implements AutoCloseable {
  private final Project project;
  private final String run;
  private final String backend;
  private final Remote remote;
  private final Optional<ChangeStore> store;
  private Optional<Fd> lock = Optional.empty();
  private String copy = "";
  private boolean unfetched;
  private boolean remoteClosed;

  /**
   * It takes over the remote, and closes it.
   *
   * @param store empty for a hosted sandbox that can write none of this machine's files
   */
  public CopiedWorkspace(
      Project project, String run, String backend, Remote remote, Optional<ChangeStore> store) {
    this.project = project;
    this.run = run;
    this.backend = backend;
    this.remote = remote;
    this.store = store;
  }

  static FilePath home(FilePath state) {
    return state.child("copies");
  }

  static FilePath manifestOf(Project project, String copy) {
    return home(project.state()).child(copy).child("manifest");
  }

  static Fd start(Remote remote, String copy, String direction, String run) throws IOException {
    try {
      return remote.start("copy", "copies/" + copy, direction, run);
    } catch (IOException e) {
      throw new CopyChannel.RemoteFailure(BermException.reason(e));
    }
  }

  /**
   * Returns the root of the tree on the remote.
   *
   * @param outline whether to leave out the user's files, for a sandbox that runs nothing
   */
  public String send(Plan plan, FilePolicy files, boolean outline, Diagnostics diagnostics) {
    try {
      choose(prefix() + (outline ? "plan-" : "copy-"));
      StaleCopies.register(project);
      Map<FilePath, CopyLayer> layers = layers(plan);
      Map<FilePath, CopyFolder> earlier = earlierFolders();
      Supplier<VisibleTree> scanner =
          () -> new VisibleTree(plan, files, layers, outline).scan(earlier);
      FutureTask<VisibleTree> scan = new FutureTask<>(scanner::get);
      Thread.ofPlatform().daemon().start(scan);
      if (remote.lasts() && !outline) { // first, since the disk there may be full
        new StaleCopies(remote, diagnostics).remove(project.projects(), prefix());
      }
      try (Fd socket = start(remote, copy, "send", run)) {
        CopyChannel channel = new CopyChannel(socket);
        Map<FilePath, CopyChannel.Listed> listing = channel.readListing(earlier);
        VisibleTree tree = await(scan);
        if (tree.isStale()) {
          tree = scanner.get();
        }
        Map<FilePath, CopyFolder> folders =
            new Upload(channel, tree).run(listing, earlier, diagnostics);
        new CopyManifest(run, folders, tree.boundaries, tree.layers)
            .write(manifestOf(project, copy));
      }
      return "copies/" + copy + "/root";
    } catch (IOException e) {
      throw new BermException(
          "send the project to " + remote.name(),
          e,
          e instanceof CopyChannel.RemoteFailure
              ? "nothing has run; check the connection and the room there, or leave out large folders with --hide"
              : "make room in " + project.state());
    }
  }

  private static VisibleTree await(FutureTask<VisibleTree> scan) {
    try {
      return scan.get();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof BermException known ? known : new IllegalStateException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new BermException("interrupted while sending the project");
    }
  }

  /** The start of the name of each copy on this remote. */
  private String prefix() {
    String target = backend + new TreeMap<>(remote.address());
    return (remote.lasts() ? Sha256.hex(OsText.encode(target)).substring(0, 8) : "once") + "-";
  }

  /** The random part keeps apart the projects and the machines that share a remote. */
  private void choose(String prefix) throws IOException {
    for (FilePath folder : new TreeSet<>(NoFollowDirs.children(home(project.state())))) {
      if (folder.name().startsWith(prefix) && take(folder.name())) {
        return;
      }
    }
    while (!take(prefix + Long.toHexString(ThreadLocalRandom.current().nextLong()))) {
      // Another run has found the new folder first.
    }
  }

  /** The lock comes first: a run holds it until it has written its {@link UnfetchedRun}. */
  private boolean take(String name) throws IOException {
    lock = FolderLock.createIfFree(home(project.state()).child(name));
    if (lock.isPresent() && UnfetchedRun.isIn(project, name)) {
      unlock();
    }
    copy = name;
    return lock.isPresent();
  }

  private void unlock() {
    lock.ifPresent(Fd::close);
    lock = Optional.empty();
  }

  private Map<FilePath, CopyFolder> earlierFolders() {
    try {
      return CopyManifest.read(manifestOf(project, copy)).folders();
    } catch (IOException _) {
      return Map.of(); // then everything is sent
    }
  }

  /** A private folder without an overlay gets one that is merged into it after the fetch. */
  private Map<FilePath, CopyLayer> layers(Plan plan) throws IOException {
    FilePath staging = plan.stateFolder().child("incoming").child(copy);
    NoFollowDirs.removeTree(staging);
    Map<FilePath, CopyLayer> layers = new HashMap<>();
    for (Mount mount : plan.mounts()) {
      FilePath path = mount.path();
      layers.remove(path); // a later mount covers an earlier one
      if (mount.kind() == Mount.Kind.PRIVATE) {
        FilePath source = FilePath.of(mount.source());
        NoFollowFiles.makeFolders(source);
        NoFollowDirs.restoreOwnerRights(source);
        Optional<FilePath> held =
            store.flatMap(it -> HeldHome.layerFor(it, source)).map(HeldHome.HomeLayer::upper);
        FilePath upper = held.orElse(staging.child(StateFile.nameFor(path)));
        layers.put(path, new CopyLayer(path, source, upper, held.isEmpty()));
      } else if (mount.kind() == Mount.Kind.WRITE) {
        if (!plan.overlayRoots().contains(path)) {
          throw new BermException(
              "the %s backend cannot write %s in place, since it works on a copy; remove it from files.direct, or choose another backend"
                  .formatted(backend, path));
        }
        UpperDir dir = store.orElseThrow().layerOf(path).orElseThrow();
        layers.put(path, new CopyLayer(dir.top(), dir.top(), dir.upper(), false));
      }
    }
    return layers;
  }

  /** Call this before the first command. From here on the remote may have work. */
  public void begin(HostEnvironment host, Diagnostics diagnostics) {
    if (store.isEmpty()) {
      return;
    }
    for (String held : UnfetchedRun.ended(host, project)) {
      diagnostics.report(
          "the work of run " + held + " is still on another machine; run: berm fetch " + held);
    }
    SyncBatch batch = new SyncBatch();
    batch.add(manifestOf(project, copy));
    store.get().addRecordTo(batch);
    record().write(store.get(), batch);
    unfetched = true;
    unlock();
  }

  private UnfetchedRun record() {
    return new UnfetchedRun(run, backend, remote.address(), copy);
  }

  /**
   * Call this once nothing runs on the remote.
   *
   * @param reconnect takes the remote's address
   */
  public void fetch(Function<Map<String, String>, Remote> reconnect, Diagnostics diagnostics) {
    try {
      fetchFrom(remote, diagnostics);
    } catch (BermException e) {
      // A machine that does not last may be gone before the user reads the error.
      if (remote.lasts() || !(e.getCause() instanceof CopyChannel.RemoteFailure)) {
        throw e;
      }
      closeRemote();
      Remote again;
      try {
        again = reconnect.apply(remote.address());
      } catch (BermException _) {
        throw e; // which names berm fetch
      }
      try {
        fetchFrom(again, diagnostics);
      } finally {
        again.close(unfetched);
      }
      diagnostics.report(
          "the connection to "
              + remote.name()
              + " was lost; a new one has fetched the work so far");
    }
  }

  private void fetchFrom(Remote from, Diagnostics diagnostics) {
    if (unfetched) {
      record().fetch(from, store.orElseThrow(), List.of(), diagnostics);
      unfetched = false;
    }
  }

  private void closeRemote() {
    if (!remoteClosed) {
      remoteClosed = true;
      remote.close(unfetched);
    }
  }

  @Override
  public void close() {
    unlock();
    closeRemote();
  }
}
