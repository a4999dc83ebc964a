package dev.berm.server;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.server.layers.LayerStack;
import dev.berm.state.FolderLock;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;

/**
 * One key's paused sandboxes and snapshots, within its quota. They are in numbered folders: a
 * server takes each that is free once the key is used, and makes another if other servers have them
 * all.
 */
final class KeyStorage implements AutoCloseable {
  /** Each record takes some memory, however little disk it takes. */
  private static final int MAX_RECORDS = 10_000;

  /** Each save may use all the room that is left, so this bounds how far they can overshoot. */
  private static final int MAX_SAVES = 4;

  private final FilePath path;
  private final Diagnostics diagnostics;
  private final List<StoreFolder> held = new CopyOnWriteArrayList<>();
  private final Map<String, String> tokens = new ConcurrentHashMap<>();

  private final Semaphore saves = new Semaphore(MAX_SAVES, true);
  private volatile Optional<StoreFolder> forNew = Optional.empty();

  private volatile Instant nextTidy = Instant.MAX;

  /** Whether a call has used the folders since {@link #tidy} took them. */
  private boolean used;

  KeyStorage(FilePath path, Diagnostics diagnostics) {
    this.path = path;
    this.diagnostics = diagnostics;
  }

  private List<FilePath> notHeld() {
    return StoredData.numberedFolders(path).stream().filter(folder -> !holds(folder)).toList();
  }

  private boolean holds(FilePath folder) {
    return held.stream().anyMatch(each -> each.path().equals(folder));
  }

  private synchronized void takeFree() {
    used = true;
    notHeld().forEach(this::take);
  }

  private void take(FilePath folder) {
    try {
      Optional<Fd> lock = FolderLock.createIfFree(folder);
      if (lock.isPresent()) {
        try {
          held.add(new StoreFolder(folder, lock.get(), tokens, diagnostics));
        } catch (Errno | RuntimeException e) {
          lock.get().close();
          throw e;
        }
      }
    } catch (Errno e) {
      throw new BermException("open " + folder, e, "make room there, or check its permissions");
    }
  }

  /** Where a sandbox that starts with no files stores them. */
  StoreFolder folderForNew() {
    return forNew.orElseGet(this::takeIntact);
  }

  private Optional<StoreFolder> intact() {
    return held.stream().filter(StoreFolder::isIntact).findFirst();
  }

  private synchronized StoreFolder takeIntact() {
    takeFree();
    for (int number = 0; intact().isEmpty(); number++) {
      if (!holds(path.child(Integer.toString(number)))) {
        take(path.child(Integer.toString(number)));
      }
    }
    forNew = intact();
    return forNew.orElseThrow();
  }

  /** The folder with this record, damaged or not. Throws if another server has that folder. */
  synchronized Optional<StoreFolder> folderOf(String name) {
    used = true;
    if (heldWith(name).isEmpty() && isInOtherFolder(name)) {
      takeFree();
      if (heldWith(name).isEmpty() && isInOtherFolder(name)) {
        throw new HttpError(
            409, "another server on this machine has " + name + "; ask that one, or end it");
      }
    }
    return heldWith(name);
  }

  Optional<StoreFolder> heldWith(String name) {
    return held.stream().filter(folder -> folder.has(name)).findFirst();
  }

  private boolean isInOtherFolder(String name) {
    return notHeld().stream().anyMatch(folder -> Stat.exists(folder.resolve(name)));
  }

  Optional<StoredRecord> find(String name) {
    return folderOf(name).flatMap(folder -> folder.find(name));
  }

  /** Like {@link #find}. The caller must release the files, which no deletion can take before. */
  synchronized Optional<StoredRecord> retain(String name) {
    Optional<StoredRecord> found = find(name);
    found.ifPresent(record -> record.folder().layers().retain(record.files()));
    return found;
  }

  /** All that no other server has. */
  Stream<StoredRecord> all() {
    takeFree();
    return loaded();
  }

  Stream<StoredRecord> loaded() {
    return held.stream().flatMap(folder -> folder.records().stream());
  }

  /** The access tokens of the paused sandboxes that traffic may resume, by id. */
  Map<String, String> tokens() {
    return tokens;
  }

  private List<StoredRecord> allBut(String name) {
    return loaded().filter(record -> !record.name().equals(name)).toList();
  }

  private static long bytes(List<StoredRecord> records) {
    return LayerStack.bytes(records.stream().map(StoredRecord::files).toList())
        + records.stream().mapToLong(StoredRecord::bytes).sum();
  }

  Semaphore saves() {
    return saves;
  }

  /**
   * The most that the files of a record with this name could add. Running sandboxes keep layers
   * that no record names, as forks do, and may keep as much again as the quota.
   */
  long room(String name, Quota quota) {
    long most = quota.amount(Quota.STORAGE);
    long layers = held.stream().mapToLong(folder -> folder.layers().bytes()).sum();
    long room = most - Math.max(bytes(allBut(name)), layers - most);
    return most == 0 ? Long.MAX_VALUE : Math.max(0, room);
  }

  /** A key that is over its quota may still replace a record with one that takes no more. */
  synchronized void write(StoreFolder.Draft draft, Quota quota) {
    List<StoredRecord> others = allBut(draft.record().name());
    if (others.size() >= MAX_RECORDS) {
      throw new HttpError(
          429, "a key may have " + MAX_RECORDS + " paused sandboxes and snapshots; delete some");
    }
    long most = quota.amount(Quota.STORAGE);
    long after = bytes(Stream.concat(others.stream(), Stream.of(draft.record())).toList());
    if (most > 0 && after > most && after > bytes(loaded().toList())) {
      throw quota.storageExhausted();
    }
    rewrite(draft);
  }

  /** For a record whose files stay the same. */
  synchronized void rewrite(StoreFolder.Draft draft) {
    draft.record().folder().write(draft);
  }

  /** Returns whether there was such a record. */
  synchronized boolean remove(String name) {
    Optional<StoreFolder> folder = heldWith(name);
    folder.ifPresent(found -> found.remove(name));
    tokens.keySet().remove(name.substring(name.indexOf('/') + 1));
    return folder.isPresent();
  }

  /**
   * Removes what a killed server has left, and returns the ids of the sandboxes that have expired.
   * It keeps no folder unless a call needs it meanwhile, since the key may be another server's.
   */
  List<String> tidy() {
    List<String> expired;
    synchronized (this) {
      nextTidy = Instant.MAX;
      if (!held.isEmpty()) {
        return List.of();
      }
      expired = removeExpired();
      used = false;
    }
    // Outside the monitor: large layers take many seconds, and the key's calls must not wait.
    held.forEach(folder -> folder.layers().awaitRemovals());
    synchronized (this) {
      if (!used) {
        close();
      }
    }
    return expired;
  }

  private List<String> removeExpired() {
    try {
      List<StoredRecord> expired = all().filter(StoredRecord::hasExpired).toList();
      expired.forEach(record -> remove(record.name()));
      nextTidy =
          loaded()
              .flatMap(record -> record.expires().stream())
              .min(Instant::compareTo)
              .orElse(Instant.MAX);
      return expired.stream().map(StoredRecord::id).toList();
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Whether a record has expired that the last {@link #tidy} saw. */
  boolean needsTidying() {
    return Instant.now().isAfter(nextTidy);
  }

  /** Deletes every folder that no other server has. Returns whether that was all. */
  synchronized boolean purge() {
    close();
    tokens.clear();
    try {
      for (FilePath folder : notHeld()) {
        Optional<Fd> lock = FolderLock.ifFree(folder);
        if (lock.isPresent()) {
          try (Fd _ = lock.get()) {
            NoFollowDirs.removeTree(folder);
          }
        }
      }
    } catch (Errno e) {
      throw new BermException("delete " + path, e, "check its permissions");
    }
    NoFollowDirs.tryRemoveFolder(path);
    return notHeld().isEmpty();
  }

  @Override
  public synchronized void close() {
    held.forEach(StoreFolder::close);
    held.clear();
    forNew = Optional.empty();
  }
}
