package dev.berm.server;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.server.layers.DiskReserve;
import dev.berm.server.layers.LayerStack;
import dev.berm.server.layers.LayerStore;
import dev.berm.state.Json;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Records of one key, and the layers that they name. References to layers are counted in memory, so
 * one server at a time has the folder, by flock(2). {@link KeyStorage} makes one change at a time.
 */
final class StoreFolder implements AutoCloseable {

  private static final int MAX_RECORD = 64 << 20;
  private static final int BLOCK = 4096;
  private static final String DRAFT = ".draft";

  /** Layers are not deleted while a record that may name them cannot be read. */
  private record Unreadable(String reason, boolean newer) {}

  private final FilePath path;
  private final Fd lock;
  private final Diagnostics diagnostics;
  private final LayerStore layers;
  private final Map<String, StoredRecord> records = new ConcurrentHashMap<>();
  private final Map<String, Unreadable> unreadable = new ConcurrentHashMap<>();
  private boolean synced;

  /** The access token of each paused sandbox that traffic resumes is put in the map, by its id. */
  StoreFolder(FilePath path, Fd lock, Map<String, String> tokens, Diagnostics diagnostics)
      throws Errno {
    this.path = path;
    this.lock = lock;
    this.diagnostics = diagnostics;
    this.layers = new LayerStore(path.child("layers"), diagnostics);
    for (String kind : List.of(StoredRecord.SANDBOXES, StoredRecord.SNAPSHOTS)) {
      NoFollowFiles.makeFolders(path.child(kind));
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(path.child(kind))) {
        if (entry.name().endsWith(DRAFT)) {
          NoFollowDirs.remove(path.child(kind).child(entry.name()));
        } else if (entry.name().matches(SandboxInfo.ID)) {
          load(kind + "/" + entry.name(), tokens);
        }
      }
    }
    if (unreadable.isEmpty()) {
      layers.sweep();
    }
  }

  private void load(String name, Map<String, String> tokens) {
    try {
      byte[] content = content(name);
      JsonBody json = RecordFormat.decode(content);
      StoredRecord record = describe(name, json, content.length);
      if (record.snapshot().isEmpty()) {
        PausedSandbox paused = paused(name, json);
        if (paused.resumesOnTraffic()) {
          tokens.put(record.id(), paused.info().token());
        }
      }
      layers.retain(record.files());
      records.put(name, record);
    } catch (IOException | HttpError | BermException | DateTimeException e) {
      unreadable.put(
          name, new Unreadable(reason(e), e instanceof RecordFormat.NewerVersionException));
      diagnostics.report(
          "cannot read %s: %s; no space is freed in %s until you restore or delete that file, and restart"
              .formatted(path.resolve(name), reason(e), path));
    }
  }

  private static String reason(Exception failure) {
    return failure instanceof IOException cause
        ? BermException.reason(cause)
        : String.valueOf(failure.getMessage());
  }

  private byte[] content(String name) throws IOException {
    return NoFollowFiles.read(path.resolve(name), MAX_RECORD)
        .orElseThrow(() -> new IOException("it is missing"));
  }

  private StoredRecord describe(String name, JsonBody json, int length) throws IOException {
    Optional<Snapshot> snapshot = Optional.empty();
    if (name.startsWith(StoredRecord.SNAPSHOTS)) {
      snapshot = Optional.of(Snapshot.of(json.object("snapshot")));
      requireIdentity(name, snapshot.get().id(), snapshot.get().owner());
    }
    return new StoredRecord(
        this,
        name,
        LayerStack.of(json.members().get("files")),
        Math.ceilDiv(length, BLOCK) * (long) BLOCK,
        json.text("expires").map(Instant::parse),
        snapshot);
  }

  private PausedSandbox paused(String name, JsonBody json) throws IOException {
    PausedSandbox paused = PausedSandbox.of(json.object("sandbox"));
    requireIdentity(name, paused.info().id(), paused.info().owner());
    return paused;
  }

  private void requireIdentity(String name, String id, String owner) throws IOException {
    if (!name.endsWith("/" + id) || !owner.equals(path.parent().name())) {
      throw new IOException("it names another id or key than its path does");
    }
  }

  FilePath path() {
    return path;
  }

  LayerStore layers() {
    return layers;
  }

  Collection<StoredRecord> records() {
    return records.values();
  }

  boolean isIntact() {
    return unreadable.isEmpty();
  }

  boolean has(String name) {
    return records.containsKey(name) || unreadable.containsKey(name);
  }

  Optional<StoredRecord> find(String name) {
    Unreadable problem = unreadable.get(name);
    if (problem != null) {
      throw cannotRead(name, problem.reason);
    }
    return Optional.ofNullable(records.get(name));
  }

  private static HttpError cannotRead(String name, String reason) {
    return new HttpError(
        500, "cannot read the record " + name + ": " + reason + "; tell the server's operator");
  }

  /** Empty if the sandbox has been killed meanwhile. */
  Optional<PausedSandbox> read(StoredRecord record) {
    try {
      return Optional.of(paused(record.name(), RecordFormat.decode(content(record.name()))));
    } catch (IOException | HttpError | DateTimeException e) {
      if (!records.containsKey(record.name())) {
        return Optional.empty();
      }
      diagnostics.report(
          "cannot read " + path.resolve(record.name()) + ": " + reason(e) + "; restore it");
      throw cannotRead(record.name(), reason(e));
    }
  }

  /** A record that has yet to be written. */
  record Draft(StoredRecord record, Map<String, Object> fields) {}

  Draft draft(String name, LayerStack files, Map<String, Object> more) {
    Map<String, Object> fields = Json.object("files", files.toJson());
    fields.putAll(more);
    byte[] content = RecordFormat.encode(fields);
    try {
      return new Draft(describe(name, RecordFormat.decode(content), content.length), fields);
    } catch (IOException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Returns once the record would outlast a power cut. It takes its own reference to the files. */
  void write(Draft draft) {
    StoredRecord record = draft.record;
    FilePath file = path.resolve(record.name());
    FilePath temporary = file.parent().child(file.name() + DRAFT);
    try {
      StoredRecord earlier = records.get(record.name());
      if (earlier == null || earlier.bytes() < record.bytes()) {
        DiskReserve.require(lock, record.bytes());
      }
      SyncBatch batch = new SyncBatch();
      NoFollowDirs.makeFile(temporary, RecordFormat.encode(draft.fields));
      batch.add(temporary);
      for (FilePath made = file.parent(); !synced && !made.isRoot(); made = made.parent()) {
        batch.addName(made);
        if (made.name().equals(StoredData.FOLDER)) {
          break;
        }
      }
      batch.run();
      synced = true;
      NoFollowDirs.replace(temporary, file);
      layers.retain(record.files());
      Optional<StoredRecord> replaced = Optional.ofNullable(records.put(record.name(), record));
      syncThenRelease(file, replaced);
    } catch (Errno e) {
      NoFollowDirs.tryRemoveTree(temporary);
      throw cannotChange(file, e);
    }
  }

  /** After a power cut, an earlier record must not name layers that are gone. */
  private void syncThenRelease(FilePath file, Optional<StoredRecord> earlier) throws Errno {
    SyncBatch batch = new SyncBatch();
    batch.addName(file);
    batch.run();
    earlier.ifPresent(record -> layers.release(record.files()));
  }

  void remove(String name) {
    Unreadable problem = unreadable.get(name);
    if (problem != null && problem.newer) {
      throw cannotRead(name, problem.reason);
    }
    FilePath file = path.resolve(name);
    Optional<StoredRecord> removed = Optional.ofNullable(records.remove(name));
    try {
      NoFollowDirs.remove(file);
      syncThenRelease(file, removed);
      if (unreadable.remove(name) != null && unreadable.isEmpty()) {
        layers.sweep();
      }
    } catch (Errno e) {
      removed.ifPresent(record -> records.put(name, record));
      throw cannotChange(file, e);
    }
  }

  private HttpError cannotChange(FilePath file, Errno cause) {
    diagnostics.report(
        "cannot change "
            + file
            + ": "
            + reason(cause)
            + "; make room there, or set XDG_STATE_HOME");
    boolean full = cause.number() == Errno.ENOSPC || cause.number() == Errno.EDQUOT;
    return new HttpError(
        full ? 507 : 500,
        "cannot change the stored record: " + reason(cause) + "; tell the server's operator");
  }

  @Override
  public void close() {
    try (lock) {
      layers.close();
    }
  }
}
