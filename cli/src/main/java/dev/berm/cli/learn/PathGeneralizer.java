package dev.berm.cli.learn;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/** Chooses between naming paths and naming the folder that holds them. */
final class PathGeneralizer {
  /** So many entries of one folder suggest that the command is working through it. */
  private static final int ENOUGH = 3;

  /** More paths than this are named by their folder, however little of it they are. */
  private static final int MAX_NAMED = 5;

  private PathGeneralizer() {}

  /**
   * The folders that have enough entries among some grants, the innermost first. Without them, a
   * command that stops at its first refusal would need a round for each file.
   */
  static List<Grant> widen(Collection<Grant> grants) {
    Map<Grant, Set<String>> entries = new HashMap<>();
    for (Grant grant : grants) {
      if (grant.isFile()) {
        FilePath entry = grant.path();
        // One file in each of several folders counts too, but only for reading.
        for (int up = grant.key() == PolicyKey.READ ? 2 : 1; up > 0; up--, entry = entry.parent()) {
          entries
              .computeIfAbsent(Grant.of(grant.key(), entry.parent()), _ -> new HashSet<>())
              .add(entry.name());
        }
      }
    }
    return entries.entrySet().stream()
        .filter(folder -> folder.getValue().size() >= ENOUGH)
        .map(Map.Entry::getKey)
        .sorted(Grant.WIDEST_FIRST.reversed())
        .toList();
  }

  /**
   * The least that covers what was used of a path.
   *
   * @param whole the folders that were used as such, and not only for what they hold
   */
  static List<FilePath> narrow(FilePath top, NavigableSet<FilePath> used, Set<FilePath> whole) {
    Set<String> names = new TreeSet<>();
    used.tailSet(top, false).stream()
        .takeWhile(path -> path.within(top))
        .forEach(path -> names.add(OsText.split(path.relativeTo(top), '/').getFirst()));
    if (names.isEmpty() || whole.contains(top)) {
      return used.contains(top) ? List.of(top) : List.of();
    }
    List<FilePath> parts =
        names.stream().flatMap(name -> narrow(top.child(name), used, whole).stream()).toList();
    boolean most =
        names.size() >= ENOUGH && 2 * names.size() >= NoFollowFiles.listIfPossible(top).size();
    return most || parts.size() > MAX_NAMED ? List.of(top) : parts;
  }
}
