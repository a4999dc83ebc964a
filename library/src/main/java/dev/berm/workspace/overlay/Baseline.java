package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/**
 * For each path that a layer changes, the host's {@link StatFingerprint} when the run started, and
 * for small files a copy. A difference from it is a conflict.
 */
public final class Baseline {
  private static final String FIRST_VERSION = "baseline.json";

  private final FilePath folder;
  private final StatFingerprintMap stamps = new StatFingerprintMap();

  /** Reads the baseline in a {@link ChangeStore}'s folder. */
  public Baseline(FilePath folder) {
    this.folder = folder;
    List<?> pairs =
        Stat.exists(file(folder))
            ? PagedList.read(file(folder))
            : Json.list(StateFile.read(folder.child(FIRST_VERSION)), "stamps");
    for (int i = 0; i + 1 < pairs.size(); i += 2) {
      stamps.put(FilePath.of(pairs.get(i).toString()), pairs.get(i + 1).toString());
    }
  }

  static FilePath file(FilePath folder) {
    return folder.child("baseline.v2");
  }

  public static long sizeOnDisk(FilePath folder) {
    return Stat.of(file(folder))
        .or(() -> Stat.of(folder.child(FIRST_VERSION)))
        .map(Stat::size)
        .orElse(0L);
  }

  public boolean knows(FilePath path) {
    return stamps.get(path).isPresent();
  }

  /** A path that has a copy and no stamp is compared by its content. */
  public String stamp(FilePath path) {
    return stamps
        .get(path)
        .orElseGet(
            () -> Stat.exists(copyOf(path)) ? StatFingerprint.CHANGED : StatFingerprint.ABSENT);
  }

  public boolean isResolved(FilePath path) {
    return stamps.get(path).orElse("").equals(StatFingerprint.RESOLVED);
  }

  public void set(FilePath path, String stamp) {
    stamps.put(path, stamp);
  }

  void unset(FilePath path) {
    stamps.put(path, "");
  }

  /** The paths, parents first. */
  NavigableSet<FilePath> paths() {
    NavigableSet<FilePath> paths = new TreeSet<>();
    for (int i = 0; i < stamps.size(); i++) {
      if (!stamps.stamp(i).isEmpty()) {
        paths.add(stamps.path(i));
      }
    }
    return paths;
  }

  void forget(FilePath path) throws Errno {
    unset(path);
    NoFollowDirs.remove(copyOf(path));
  }

  /** Where the host's version is kept, for a merge. Large files are not kept. */
  public FilePath copyOf(FilePath path) {
    return folder.child("base").child(StateFile.nameFor(path));
  }

  void save() {
    save(Optional.empty());
  }

  /** Saves it durably, after syncing the batch. */
  public void save(SyncBatch batch) {
    save(Optional.of(batch));
  }

  private void save(Optional<SyncBatch> batch) {
    try (PagedList.Writer<String> out = PagedList.writer(file(folder))) {
      for (int i = 0; i < stamps.size(); i++) {
        String stamp = stamps.stamp(i);
        if (!stamp.isEmpty()) {
          out.add(stamps.path(i).toString());
          out.add(stamp);
        }
      }
      var _ = batch.isPresent() ? out.finish(batch.get()) : out.finish();
      NoFollowDirs.remove(folder.child(FIRST_VERSION));
    } catch (Errno e) {
      throw new BermException("write " + file(folder), e, "make room there, or set XDG_STATE_HOME");
    }
  }
}
