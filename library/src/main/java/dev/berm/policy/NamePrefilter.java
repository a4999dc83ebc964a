package dev.berm.policy;

import dev.berm.core.rules.Glob;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * An index of globs by their last part. Nearly every file matches none, and finding that out takes
 * no longer when there are more of them.
 */
final class NamePrefilter {
  private static final int LETTERS = 128;

  private final Map<String, List<Glob>> byName = new HashMap<>();

  /** For each first letter, a bit for the length of each such name. It spares most a look-up. */
  private final long[] lengths = new long[LETTERS];

  private final Glob[][] byFirstLetter = new Glob[LETTERS][0];
  private final Glob[][] byLastLetter = new Glob[LETTERS][0];
  private Glob[] others = {};

  NamePrefilter(List<Glob> globs) {
    globs.forEach(this::add);
  }

  void add(Glob glob) {
    String part = glob.lastPart();
    char first = part.charAt(0);
    char last = part.charAt(part.length() - 1);
    if (glob.hasExactName()) {
      String name = glob.ignoresCase() ? part : part.toLowerCase(Locale.ROOT);
      List<Glob> earlier = byName.put(name, List.of(glob));
      if (earlier != null) {
        byName.put(name, plus(earlier, new Glob[] {glob}, part));
      }
      lengths[slot(first)] |= 1L << part.length();
    } else if (isLiteral(first)) {
      byFirstLetter[slot(first)] = append(byFirstLetter[slot(first)], glob);
    } else if (isLiteral(last)) {
      byLastLetter[slot(last)] = append(byLastLetter[slot(last)], glob);
    } else {
      others = append(others, glob);
    }
  }

  private static boolean isLiteral(char letter) {
    return "*?[]".indexOf(letter) < 0;
  }

  private static int slot(char letter) {
    return Character.toLowerCase(letter) % LETTERS;
  }

  private static Glob[] append(Glob[] globs, Glob glob) {
    Glob[] more = Arrays.copyOf(globs, globs.length + 1);
    more[globs.length] = glob;
    return more;
  }

  /** The globs that may match a path with this last name. */
  List<Glob> candidates(String name) {
    List<Glob> found = List.of();
    if (!name.isEmpty()) {
      int first = slot(name.charAt(0));
      if ((lengths[first] >> name.length() & 1) != 0) {
        found = byName.getOrDefault(name.toLowerCase(Locale.ROOT), found);
      }
      found = plus(found, byFirstLetter[first], name);
      found = plus(found, byLastLetter[slot(name.charAt(name.length() - 1))], name);
    }
    return plus(found, others, name);
  }

  private static List<Glob> plus(List<Glob> found, Glob[] globs, String name) {
    List<Glob> all = found;
    for (Glob glob : globs) {
      if (glob.mayEndWith(name)) {
        all = new ArrayList<>(all);
        all.add(glob);
      }
    }
    return all;
  }

  boolean mayMatch(String name) {
    return !candidates(name).isEmpty();
  }
}
