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
import java.util.TreeSet;

/**
 * Tells what a rename or an unlink in a git folder is about to do to the values of refs. Packing
 * and compaction only move refs between files, and so do nothing.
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
        return ofTables(git, tables(git, Optional.of(target)), tables(git, source));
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
    List<RefUpdate> updates =
        differences(git, List.of(before), List.of(after), List.of(before, after));
    updates.removeIf(update -> Stat.is(git.resolve(update.name()), Stat.Kind.FILE));
    return updates;
  }

  /** Only a table that comes or goes can change a value, unless the order changes. */
  private List<RefUpdate> ofTables(FilePath git, List<FilePath> before, List<FilePath> after)
      throws IOException {
    int same = 0;
    while (same < Math.min(before.size(), after.size())
        && before.get(same).equals(after.get(same))) {
      same++;
    }
    List<Map<String, Optional<String>>> old = parsedTables(before);
    List<Map<String, Optional<String>>> now = parsedTables(after);
    List<Map<String, Optional<String>>> changed = new ArrayList<>(old.subList(same, old.size()));
    changed.addAll(now.subList(same, now.size()));
    return differences(git, old, now, changed);
  }

  private static List<RefUpdate> differences(
      FilePath git,
      List<Map<String, Optional<String>>> before,
      List<Map<String, Optional<String>>> after,
      List<Map<String, Optional<String>>> changed) {
    Map<String, Optional<String>> old = merged(before);
    Map<String, Optional<String>> now = merged(after);
    Set<String> names = new TreeSet<>();
    for (Map<String, Optional<String>> file : changed) {
      for (String name : file.keySet()) {
        if (!valueIn(old, name).equals(valueIn(now, name))) {
          names.add(name);
        }
      }
    }
    List<RefUpdate> updates = new ArrayList<>();
    names.forEach(
        name -> updates.add(new RefUpdate(git, name, valueIn(old, name), valueIn(now, name))));
    return updates;
  }

  private static Map<String, Optional<String>> merged(List<Map<String, Optional<String>>> files) {
    if (files.size() == 1) {
      return files.getFirst();
    }
    Map<String, Optional<String>> all = new HashMap<>();
    files.forEach(all::putAll);
    return all;
  }

  private static Optional<String> valueIn(Map<String, Optional<String>> refs, String name) {
    return refs.getOrDefault(name, Optional.empty());
  }

  private static List<FilePath> tables(FilePath git, Optional<FilePath> list) throws IOException {
    byte[] content =
        list.isEmpty() ? new byte[0] : NoFollowFiles.read(list.get(), 1 << 20).orElse(new byte[0]);
    return Reftable.names(content).stream()
        .map(name -> git.resolve(RefFiles.TABLES + name))
        .toList();
  }

  private List<Map<String, Optional<String>>> parsedTables(List<FilePath> tables)
      throws IOException {
    List<Map<String, Optional<String>>> all = new ArrayList<>();
    long weight = 0;
    for (FilePath table : tables) {
      all.add(parsed(table, true));
      weight += Stat.of(table).map(Stat::size).orElse(0L) + weight(all.getLast());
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
    byte[] content = NoFollowFiles.read(file, RefFiles.MAX_FILE).orElse(new byte[0]);
    Map<String, Optional<String>> refs = isTable ? new Reftable(content).refs() : new HashMap<>();
    if (!isTable) {
      PackedRefs.values(content).forEach((name, id) -> refs.put(name, Optional.of(id)));
    }
    if (cached > BUDGET / 4) {
      cache.clear();
      cached = 0;
    }
    // A file that is still to be renamed can be made anew within one tick of the clock.
    if (isTable || file.name().equals(RefFiles.PACKED)) {
      cache.put(file, new Parsed(stat.get(), refs));
      cached += weight(refs);
    }
    return refs;
  }
}
