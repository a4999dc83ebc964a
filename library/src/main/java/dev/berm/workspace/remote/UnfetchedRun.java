package dev.berm.workspace.remote;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.backend.Remote;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.policy.files.ProtectedPaths;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.LayerMerge;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Says where a run's work is, from before its first command until all of it is in the layers. While
 * this record is among the held changes, they cannot be compared, and no other run takes the copy.
 *
 * @param copy the name of the copy's folder, here and on the remote
 */
public record UnfetchedRun(String run, String backend, Map<String, String> address, String copy) {
  public static Optional<UnfetchedRun> of(Project project, String heldName) {
    Map<String, Object> record = StateFile.read(ChangeStore.unfetchedRecord(project, heldName));
    Map<String, String> address = new TreeMap<>();
    Json.map(record, "address")
        .forEach((key, value) -> address.put(key.toString(), value.toString()));
    return record.get("run") instanceof String run
            && record.get("backend") instanceof String backend
            && record.get("copy") instanceof String copy
        ? Optional.of(new UnfetchedRun(run, backend, address, copy))
        : Optional.empty();
  }

  /** The names of the held changes that wait for a fetch, the latest first. Some may be live. */
  private static List<String> names(Project project) {
    return ChangeStore.names(project).stream()
        .filter(name -> Stat.exists(ChangeStore.unfetchedRecord(project, name)))
        .toList();
  }

  /** Whether a live run uses a copy, or an ended one has left its work there. */
  static boolean isIn(Project project, String copy) {
    for (String held : names(project)) {
      if (of(project, held).filter(unfetched -> unfetched.copy.equals(copy)).isPresent()) {
        return true;
      }
    }
    return false;
  }

  /** Those of the {@link #names} whose runs have ended. */
  public static List<String> ended(HostEnvironment host, Project project) {
    return names(project).stream()
        .filter(name -> !RunLog.of(host, ChangeStore.runs(project, name).getLast()).isRunning())
        .toList();
  }

  void write(ChangeStore store, SyncBatch batch) {
    StateFile.write(
        ChangeStore.unfetchedRecord(store.project(), store.name()),
        Json.object("run", run, "backend", backend, "address", address, "copy", copy),
        batch);
  }

  /**
   * Brings the work into the layers of the held changes, and into the private folders.
   *
   * @param without the paths whose changes are given up
   * @throws BermException if the work is still on the remote
   */
  public void fetch(
      Remote remote, ChangeStore store, List<FilePath> without, Diagnostics diagnostics) {
    FilePath manifest = CopiedWorkspace.manifestOf(store.project(), copy);
    try (Fd _ = FolderLock.await(manifest.parent())) {
      CopyManifest sent = CopyManifest.read(manifest);
      if (!sent.run().equals(run)) {
        throw new IOException(manifest + " is another run's");
      }
      Download download;
      boolean changed;
      try (Fd socket = CopiedWorkspace.start(remote, copy, "fetch", run)) {
        ProtectedPaths paths = store.protectedPaths();
        download =
            new Download(
                new CopyChannel(socket),
                sent,
                NameConflicts::probe,
                path -> paths.protects(path, true),
                diagnostics);
        download.leaveOut(without);
        changed = download.run(store.folder().nio().toFile().getUsableSpace());
      }
      finish(store, sent, changed);
      if (download.addToManifest()) {
        save(sent, manifest);
      }
    } catch (IOException e) {
      String remedy =
          e instanceof CopyChannel.RemoteFailure
              ? ""
              : "make room in "
                  + store.project().state()
                  + " or leave paths out with --without, and ";
      throw new BermException(
          "fetch the work of run " + run + " from " + remote.name(),
          e,
          "%sfetch it with: berm fetch %s (or give it up with: berm discard %2$s)"
              .formatted(remedy, run));
    }
  }

  /** The record goes only when the work is on the disk, since the next run then resets the copy. */
  private static void finish(ChangeStore store, CopyManifest sent, boolean changed)
      throws IOException {
    for (CopyLayer layer : sent.layers().values()) {
      if (layer.staged() && Stat.exists(layer.upper())) {
        new LayerMerge(false).run(layer.upper(), layer.lower());
        NoFollowDirs.removeTree(layer.upper());
      }
    }
    if (changed) {
      SyncBatch batch = new SyncBatch();
      batch.addAllAround(store.folder());
      batch.run();
    }
    NoFollowDirs.remove(ChangeStore.unfetchedRecord(store.project(), store.name()));
  }

  private static void save(CopyManifest manifest, FilePath file) {
    try {
      manifest.write(file);
    } catch (IOException _) {
      // With the old manifest, the next run sends the fetched files again.
    }
  }
}
