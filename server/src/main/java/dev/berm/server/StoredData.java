package dev.berm.server;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** What all keys have stored on this machine, in a folder for each key's id. */
public final class StoredData implements AutoCloseable {
  static final String FOLDER = "hosted";

  /** What one key has on disk. */
  public record Usage(String owner, long sandboxes, long snapshots, long bytes) {}

  private final FilePath root;
  private final Diagnostics diagnostics;
  private final RunIndex index;
  private final Map<String, KeyStorage> keys = new ConcurrentHashMap<>();

  public StoredData(HostEnvironment host, Diagnostics diagnostics) {
    this.root = ResolvedPath.real(host.stateFolder()).child(FOLDER).child("stored");
    this.diagnostics = diagnostics;
    this.index = new RunIndex(host, diagnostics);
  }

  static List<FilePath> numberedFolders(FilePath ofKey) {
    return NoFollowDirs.children(ofKey).stream()
        .filter(folder -> folder.name().matches("\\d+"))
        .toList();
  }

  KeyStorage of(String owner) {
    return keys.computeIfAbsent(owner, _ -> new KeyStorage(root.child(owner), diagnostics));
  }

  Map<String, KeyStorage> opened() {
    return keys;
  }

  List<String> owners() {
    return NoFollowDirs.children(root).stream()
        .map(FilePath::name)
        .filter(name -> name.matches("[0-9a-f]{32}"))
        .sorted()
        .toList();
  }

  /** Like {@link #ownerOf}, among the records in memory, whose files may be missing. */
  Optional<String> ownerHolding(String sandbox) {
    return keys.entrySet().stream()
        .filter(key -> key.getValue().heldWith(StoredRecord.sandbox(sandbox)).isPresent())
        .map(Map.Entry::getKey)
        .findFirst();
  }

  Optional<String> ownerOf(String sandbox) {
    return owners().stream()
        .filter(owner ->
            numberedFolders(root.child(owner)).stream()
                .anyMatch(folder -> Stat.exists(folder.resolve(StoredRecord.sandbox(sandbox)))))
        .findFirst();
  }

  /** The keys that have a record. It takes no lock, so it works beside a running server. */
  public List<Usage> usage() {
    return owners().stream()
        .map(owner ->
            new Usage(
                owner,
                count(owner, StoredRecord.SANDBOXES),
                count(owner, StoredRecord.SNAPSHOTS),
                size(root.child(owner))))
        .filter(usage -> usage.sandboxes + usage.snapshots > 0)
        .toList();
  }

  public boolean hasRecordsOf(Predicate<String> key) {
    return owners().stream().filter(key).anyMatch(owner -> countAll(owner) > 0);
  }

  private long countAll(String owner) {
    return count(owner, StoredRecord.SANDBOXES) + count(owner, StoredRecord.SNAPSHOTS);
  }

  private long count(String owner, String kind) {
    return numberedFolders(root.child(owner)).stream()
        .flatMap(folder -> NoFollowFiles.listIfPossible(folder.child(kind)).stream())
        .filter(entry -> entry.name().matches(SandboxInfo.ID))
        .count();
  }

  private static long size(FilePath path) {
    return Stat.isFolder(path)
        ? NoFollowDirs.children(path).stream().mapToLong(StoredData::size).sum()
        : Stat.of(path).map(Stat::size).orElse(0L);
  }

  /** Deletes all that a key has stored. */
  public void purge(String owner) {
    if (!owners().contains(owner)) {
      throw new BermException(
          "no key with the id " + owner + " has stored anything; see: berm keys storage");
    }
    if (!purgeIfFree(owner, "the operator has purged the key")) {
      throw new BermException(
          "a server is using what that key has stored; end the server first, or revoke the key");
    }
  }

  /** Returns false if another server has some of it, which then stays. */
  boolean purgeIfFree(String owner, String cause) {
    long before = countAll(owner);
    boolean all = of(owner).purge();
    if (countAll(owner) < before) {
      index.recordPurge(owner, cause);
    }
    return all;
  }

  @Override
  public void close() {
    keys.values().forEach(KeyStorage::close);
  }
}
