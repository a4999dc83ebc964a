package dev.berm.server;

import dev.berm.server.layers.LayerStack;
import dev.berm.state.Json;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A sandbox that has processes in this server, running or frozen.
 *
 * @param folder where its files are stored
 * @param frozen present while it is paused
 */
record LocalSandbox(
    SandboxInfo info,
    HostedSandbox sandbox,
    KeyStorage storage,
    StoreFolder folder,
    Optional<PausedSandbox> frozen) {
  private static final int TOO_LARGE = 413;

  boolean isRunning() {
    return frozen.isEmpty() && !info.hasExpired() && sandbox.isOpen();
  }

  /** Whether its timeout ends it for good, and with it the files of an earlier pause. */
  boolean hasTimedOut() {
    return frozen.isEmpty() && info.hasExpired() && !info.onTimeout().pause();
  }

  LocalSandbox running(SandboxInfo now) {
    return new LocalSandbox(now, sandbox, storage, folder, Optional.empty());
  }

  private Quota quota() {
    return sandbox.inputs().quota();
  }

  /**
   * Freezes it and saves its files, for a record with this name. If that or the last step throws,
   * it is thawed. The last step must retain the files if it keeps them.
   */
  private void save(String name, boolean forFork, Consumer<LayerStack> lastStep) {
    storage.saves().acquireUninterruptibly();
    try {
      sandbox.freeze();
      saveFrozen(name, forFork, lastStep);
    } finally {
      storage.saves().release();
    }
  }

  private void saveFrozen(String name, boolean forFork, Consumer<LayerStack> lastStep) {
    boolean saved = false;
    try {
      LayerStack files = sandbox.save(storage.room(name, quota()), forFork);
      try {
        lastStep.accept(files);
      } finally {
        folder.layers().release(files);
      }
      saved = true;
    } catch (HttpError e) {
      throw e.status() == TOO_LARGE ? quota().storageExhausted() : e;
    } finally {
      if (!saved) {
        sandbox.thaw();
      }
    }
  }

  /** Returns it frozen, with its record on disk. */
  LocalSandbox pause(PausedSandbox.Kind kind) {
    String name = StoredRecord.sandbox(info.id());
    boolean shutdown = kind == PausedSandbox.Kind.SHUTDOWN;
    SandboxInfo last = shutdown ? info : info.endingAfter(new JsonBody(Map.of("timeout", 0)));
    PausedSandbox paused = new PausedSandbox(last, sandbox.inputs().request(), kind);
    boolean expires =
        shutdown
            && !info.onTimeout().pause()
            && folder.find(name).map(earlier -> earlier.expires().isPresent()).orElse(true);
    sandbox.stopTimer(); // a large save may outlast the lifetime
    try {
      save(name, false, files -> storage.write(draft(paused, files, expires), quota()));
    } catch (RuntimeException e) {
      sandbox.endAfter(info);
      throw e;
    }
    sandbox.pause();
    if (paused.resumesOnTraffic()) {
      storage.tokens().put(info.id(), info.token());
    }
    return new LocalSandbox(last, sandbox, storage, folder, Optional.of(paused));
  }

  private StoreFolder.Draft draft(PausedSandbox paused, LayerStack files, boolean expires) {
    Instant end = expires ? info.end() : null;
    return folder.draft(
        StoredRecord.sandbox(info.id()),
        files,
        Json.object("sandbox", paused.toJson(), "expires", end));
  }

  /** The record of its last pause, which is what it falls back to if the server is killed. */
  Optional<StoredRecord> lastPause() {
    return folder.find(StoredRecord.sandbox(info.id()));
  }

  /**
   * Gives that record the present network and timeout. It also stops being one that any call
   * resumes, which would hide that its files are old.
   */
  void updateLastPause() {
    PausedSandbox paused =
        new PausedSandbox(
            info,
            sandbox.inputs().request(),
            PausedSandbox.Kind.of(info.onTimeout().keepProcesses()));
    lastPause()
        .ifPresent(
            last -> storage.rewrite(draft(paused, last.files(), last.expires().isPresent())));
  }

  void snapshot(Snapshot snapshot) {
    String name = StoredRecord.snapshot(snapshot.id());
    Map<String, Object> fields = Json.object("snapshot", snapshot.toJson());
    save(name, false, files -> storage.write(folder.draft(name, files, fields), quota()));
    sandbox.thaw();
  }

  /** Like {@link #snapshot}, with no record on disk. The consumer must release the files. */
  void snapshotForFork(Snapshot snapshot, Consumer<StoredRecord> keep) {
    String name = StoredRecord.snapshot(snapshot.id());
    save(
        name,
        true,
        files -> {
          folder.layers().retain(files);
          keep.accept(
              new StoredRecord(folder, name, files, 0, Optional.empty(), Optional.of(snapshot)));
        });
    sandbox.thaw();
  }
}
