package dev.berm.policy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * An index of globs by their last part. Nearly every file matches none, and finding that out takes
 * no longer when there are more of them.
 */
final class Clues {
  private final Map<String, List<Glob>> byName = new HashMap<>();
  private final Map<Character, List<Glob>> byFirstLetter = new HashMap<>();
  private final Map<Character, List<Glob>> byLastLetter = new HashMap<>();
  private final List<Glob> others = new ArrayList<>();

  Clues(List<Glob> globs) {
    globs.forEach(this::add);
  }

  void add(Glob glob) {
    String part = glob.lastPart().toLowerCase(Locale.ROOT);
    char first = part.charAt(0);
    char last = part.charAt(part.length() - 1);
    if (!Glob.isPattern(part)) {
      put(byName, part, glob);
    } else if (isLiteral(first)) {
      put(byFirstLetter, first, glob);
    } else if (isLiteral(last)) {
      put(byLastLetter, last, glob);
    } else {
      others.add(glob);
    }
  }

  private static boolean isLiteral(char letter) {
    return letter < 128 && "*?[]".indexOf(letter) < 0;
  }

  private static <K> void put(Map<K, List<Glob>> index, K key, Glob glob) {
    index.computeIfAbsent(key, _ -> new ArrayList<>()).add(glob);
  }

  /** The globs that may match a path with this last name. */
  List<Glob> candidates(String name) {
    if (name.isEmpty()) {
      return others;
    }
    String lower = name.toLowerCase(Locale.ROOT);
    List<Glob> found = byName.getOrDefault(lower, List.of());
    found = plus(found, byFirstLetter.getOrDefault(lower.charAt(0), List.of()), name);
    found =
        plus(found, byLastLetter.getOrDefault(lower.charAt(lower.length() - 1), List.of()), name);
    return plus(found, others, name);
  }

  private static List<Glob> plus(List<Glob> found, List<Glob> globs, String name) {
    List<Glob> all = found;
    for (int i = 0; i < globs.size(); i++) {
      if (globs.get(i).mayEndWith(name)) {
        all = new ArrayList<>(all);
        all.add(globs.get(i));
      }
    }
    return all;
  }

  boolean mayMatch(String name) {
    return !candidates(name).isEmpty();
  }
}
