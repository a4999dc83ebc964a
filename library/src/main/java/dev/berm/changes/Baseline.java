package dev.berm.changes;

import dev.berm.host.StateFile;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Sha256;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/** What the host had at each path that a layer changes, when the run that changed it started. */
final class Baseline {
  private final FilePath folder;
  private final Map<FilePath, String> stamps = new HashMap<>();

  /** The folder is that of the held changes. */
  Baseline(FilePath folder) {
    this.folder = folder;
    List<?> pairs = Json.list(StateFile.read(file(folder)), "stamps");
    for (int i = 0; i + 1 < pairs.size(); i += 2) {
      stamps.put(FilePath.of(pairs.get(i).toString()), pairs.get(i + 1).toString());
    }
  }

  static FilePath file(FilePath folder) {
    return folder.child("baseline.json");
  }

  boolean knows(FilePath path) {
    return stamps.containsKey(path);
  }

  /** A path that has a copy and no stamp is compared by its content. */
  String stamp(FilePath path) {
    String stamp = stamps.get(path);
    return stamp != null ? stamp : Stat.exists(copyOf(path)) ? Stamp.CHANGED : Stamp.ABSENT;
  }

  boolean isClosed(FilePath path) {
    return Stamp.CLOSED.equals(stamps.get(path));
  }

  void set(FilePath path, String stamp) {
    stamps.put(path, stamp);
  }

  void unset(FilePath path) {
    stamps.remove(path);
  }

  /** Puts new stamps in the place of old ones, and returns whether there were any. */
  boolean replace(Map<String, String> moved) {
    boolean any = stamps.values().stream().anyMatch(moved::containsKey);
    stamps.replaceAll((_, stamp) -> moved.getOrDefault(stamp, stamp));
    return any;
  }

  /** The paths, parents first. */
  NavigableSet<FilePath> paths() {
    return new TreeSet<>(stamps.keySet());
  }

  void forget(FilePath path) throws Errno {
    stamps.remove(path);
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
    List<Object> pairs = new ArrayList<>(); // a JSON key cannot hold bytes that are not UTF-8
    stamps.forEach((path, stamp) -> Collections.addAll(pairs, path, stamp));
    StateFile.write(file(folder), Json.object("stamps", pairs));
  }
}
