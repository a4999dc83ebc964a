package dev.berm.git.format;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Works out how a rename or an unlink in a git folder is about to change the values of refs.
 * Packing and compaction only move refs between files, and so give no updates.
 */
public final class RefUpdates {
  /** The most bytes of files that are read for one call, and that stay parsed between calls. */
  private static final long BUDGET = 2L * RefFiles.MAX_FILE;

  private record Parsed(Stat stat, Map<String, Optional<String>> refs) {}

  private final Map<FilePath, Parsed> cache = new HashMap<>();
  private long cached;

  /**
   * Call it just before {@code source} is renamed onto {@code target}, or, with no source, before
   * {@code target} is unlinked. A damaged loose ref counts as absent, and a damaged file of many
   * refs gives no updates.
   */
  public synchronized List<RefUpdate> caused(FilePath target, Optional<FilePath> source) {
    List<RefUpdate> updates = new ArrayList<>();
    if (source.isPresent() && !source.get().equals(target)) {
      updates.addAll(replacing(source.get(), Optional.empty()));
    }
    updates.addAll(replacing(target, source));
    return updates;
  }

  private List<RefUpdate> replacing(FilePath target, Optional<FilePath> source) {
    Optional<FilePath> owner =
        target.name().endsWith(".lock") ? Optional.empty() : RefFiles.owner(target);
    if (owner.isEmpty()) {
      return List.of();
    }
    FilePath git = owner.get();
    String name = target.relativeTo(git);
    try {
      if (name.equals(RefFiles.TABLE_LIST)) {
        return differences(git, tableRefs(git, Optional.of(target)), tableRefs(git, source));
      }
      // The HEAD of a reftable repository holds no ref, but comes and goes with the repository.
      if (Stat.exists(git.resolve(RefFiles.TABLE_LIST)) && !name.equals(RefFiles.HEAD)) {
        return List.of();
      }
      if (name.equals(RefFiles.PACKED)) {
        return ofPacked(git, source);
      }
      return RefFiles.isLoose(name) ? ofLoose(git, name, source) : List.of();
    } catch (IOException e) {
      return List.of();
    }
  }

  private List<RefUpdate> ofLoose(FilePath git, String name, Optional<FilePath> source)
      throws IOException {
    FilePath file = git.resolve(name);
    boolean isLoose = Stat.is(file, Stat.Kind.FILE);
    Optional<String> packed =
        (isLoose && source.isPresent()) || name.equals(RefFiles.HEAD)
            ? Optional.empty()
            : parsed(git.child(RefFiles.PACKED), false).getOrDefault(name, Optional.empty());
    Optional<String> before = isLoose ? RefFiles.value(file) : packed;
    Optional<String> after = source.isPresent() ? RefFiles.value(source.get()) : packed;
    return before.equals(after) ? List.of() : List.of(new RefUpdate(git, name, before, after));
  }

  private List<RefUpdate> ofPacked(FilePath git, Optional<FilePath> source) throws IOException {
    Map<String, Optional<String>> before = parsed(git.child(RefFiles.PACKED), false);
    Map<String, Optional<String>> after =
        source.isPresent() ? parsed(source.get(), false) : Map.of();
    List<RefUpdate> updates = differences(git, before, after);
    updates.removeIf(update -> Stat.is(git.resolve(update.name()), Stat.Kind.FILE));
    return updates;
  }

  private static List<RefUpdate> differences(
      FilePath git, Map<String, Optional<String>> before, Map<String, Optional<String>> after) {
    Map<String, RefUpdate> updates = new TreeMap<>();
    for (Set<String> names : List.of(before.keySet(), after.keySet())) {
      for (String name : names) {
        Optional<String> old = before.getOrDefault(name, Optional.empty());
        Optional<String> now = after.getOrDefault(name, Optional.empty());
        if (!old.equals(now)) {
          updates.put(name, new RefUpdate(git, name, old, now));
        }
      }
    }
    return new ArrayList<>(updates.values());
  }

  /** The refs of the stack of reftables that a tables.list names. */
  private Map<String, Optional<String>> tableRefs(FilePath git, Optional<FilePath> list)
      throws IOException {
    byte[] names = list.isEmpty() ? new byte[0] : NoFollowFiles.readOrEmpty(list.get(), 1 << 20);
    Map<String, Optional<String>> all = new HashMap<>();
    long weight = 0;
    for (String name : Reftable.names(names)) {
      FilePath table = git.resolve(RefFiles.TABLES + name);
      Map<String, Optional<String>> refs = parsed(table, true);
      all.putAll(refs);
      weight += Stat.of(table).map(Stat::size).orElse(0L) + weight(refs);
      if (weight > BUDGET) {
        throw new IOException("too many refs");
      }
    }
    return all;
  }

  private static long weight(Map<String, Optional<String>> refs) {
    return refs.keySet().stream().mapToLong(name -> name.length() + 200).sum() + 200;
  }

  private Map<String, Optional<String>> parsed(FilePath file, boolean isTable) throws IOException {
    Optional<Stat> stat = Stat.of(file);
    if (stat.isEmpty()) {
      return Map.of();
    }
    Parsed known = cache.get(file);
    if (known != null && known.stat.equals(stat.get())) {
      return known.refs;
    }
    byte[] content = NoFollowFiles.readOrEmpty(file, RefFiles.MAX_FILE);
    Map<String, Optional<String>> refs = isTable ? new Reftable(content).refs() : new HashMap<>();
    if (!isTable) {
      PackedRefs.values(content).forEach((name, id) -> refs.put(name, Optional.of(id)));
    }
    if (cached > BUDGET / 4) {
      cache.clear();
      cached = 0;
    }
    // A lock file is not cached: it can be rewritten within one tick of the file clock.
    if (isTable || file.name().equals(RefFiles.PACKED)) {
      cache.put(file, new Parsed(stat.get(), refs));
      cached += weight(refs);
    }
    return refs;
  }
}
