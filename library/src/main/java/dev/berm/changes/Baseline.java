package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.StateFile;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Flush;
import dev.berm.sys.Sha256;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/** What the host had at each path that a layer changes, when the run that changed it started. */
final class Baseline {
  private static final String FIRST_VERSION = "baseline.json";

  private final FilePath folder;
  private final StampMap stamps = new StampMap();

  /** The folder is that of the held changes. */
  Baseline(FilePath folder) {
    this.folder = folder;
    List<?> pairs =
        Stat.exists(file(folder))
            ? Rows.read(file(folder), Rows.TEXTS)
            : Json.list(StateFile.read(folder.child(FIRST_VERSION)), "stamps");
    for (int i = 0; i + 1 < pairs.size(); i += 2) {
      stamps.put(FilePath.of(pairs.get(i).toString()), pairs.get(i + 1).toString());
    }
  }

  static FilePath file(FilePath folder) {
    return folder.child("baseline.v2");
  }

  static long sizeOnDisk(FilePath folder) {
    return Stat.of(file(folder))
        .or(() -> Stat.of(folder.child(FIRST_VERSION)))
        .map(Stat::size)
        .orElse(0L);
  }

  boolean knows(FilePath path) {
    return stamps.get(path).isPresent();
  }

  /** A path that has a copy and no stamp is compared by its content. */
  String stamp(FilePath path) {
    return stamps
        .get(path)
        .orElseGet(() -> Stat.exists(copyOf(path)) ? Stamp.CHANGED : Stamp.ABSENT);
  }

  boolean isClosed(FilePath path) {
    return stamps.get(path).orElse("").equals(Stamp.CLOSED);
  }

  void set(FilePath path, String stamp) {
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
    ExactFiles.remove(copyOf(path));
  }

  /** Where the host's version is kept, for a merge. Large files are not kept. */
  FilePath copyOf(FilePath path) {
    return folder.child("base").child(name(path));
  }

  /** A name that stands for a path in a flat folder. */
  static String name(FilePath path) {
    return Sha256.hex(OsText.encode(path.toString())).substring(0, 32);
  }

  void save() {
    save(Optional.empty());
  }

  /** Saves it so that it survives a power cut, after all that was added to the flush. */
  void save(Flush flush) {
    save(Optional.of(flush));
  }

  private void save(Optional<Flush> flush) {
    try (Rows.Writer<String> out = new Rows.Writer<>(file(folder), Rows.TEXTS)) {
      for (int i = 0; i < stamps.size(); i++) {
        String stamp = stamps.stamp(i);
        if (!stamp.isEmpty()) {
          out.add(stamps.path(i).toString());
          out.add(stamp);
        }
      }
      var _ = flush.isPresent() ? out.finish(flush.get()) : out.finish();
      ExactFiles.remove(folder.child(FIRST_VERSION));
    } catch (Errno e) {
      throw new BermException("write " + file(folder), e, "make room there, or set XDG_STATE_HOME");
    }
  }
}
