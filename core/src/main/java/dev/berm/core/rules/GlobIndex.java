package dev.berm.core.rules;

import dev.berm.core.os.FilePath;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Globs with a value each, indexed by their last part. A scan asks about every file name and nearly
 * all match nothing, so that answer allocates nothing and does not depend on the number of globs.
 */
public final class GlobIndex<T> {
  private static final int LETTERS = 128;
  private static final Glob[] NONE = {};

  private final Map<Glob, T> values = new HashMap<>();
  private final Map<String, Glob[]> byName = new HashMap<>();

  /** For each first letter, a bit for the length of each key of {@link #byName}. */
  private final long[] lengths = new long[LETTERS];

  private final Glob[][] byFirstLetter = new Glob[LETTERS][0];
  private final Glob[][] byLastLetter = new Glob[LETTERS][0];
  private Glob[] others = NONE;

  public void add(Glob glob, T value) {
    values.put(glob, value);
    String part = glob.lastPart();
    char first = part.charAt(0);
    char last = part.charAt(part.length() - 1);
    if (!Glob.isPattern(part)) {
      String name = part.toLowerCase(Locale.ROOT);
      byName.put(name, append(byName.getOrDefault(name, NONE), glob));
      lengths[slot(first)] |= 1L << part.length();
    } else if (!Glob.isSpecial(first)) {
      byFirstLetter[slot(first)] = append(byFirstLetter[slot(first)], glob);
    } else if (!Glob.isSpecial(last)) {
      byLastLetter[slot(last)] = append(byLastLetter[slot(last)], glob);
    } else {
      others = append(others, glob);
    }
  }

  /** A quick test of a path's last name. */
  public boolean mayMatch(String name) {
    return candidates(name).length > 0;
  }

  /** The values of the globs that match a path. */
  public List<T> matching(FilePath path) {
    List<T> found = new ArrayList<>();
    for (Glob glob : candidates(path.name())) {
      if (glob.matches(path)) {
        found.add(values.get(glob));
      }
    }
    return found;
  }

  private Glob[] candidates(String name) {
    Glob[] found = NONE;
    if (!name.isEmpty()) {
      int first = slot(name.charAt(0));
      if ((lengths[first] >> name.length() & 1) != 0) {
        found = byName.getOrDefault(name.toLowerCase(Locale.ROOT), NONE);
      }
      found = plus(found, byFirstLetter[first], name);
      found = plus(found, byLastLetter[slot(name.charAt(name.length() - 1))], name);
    }
    return plus(found, others, name);
  }

  private static Glob[] plus(Glob[] found, Glob[] globs, String name) {
    for (Glob glob : globs) {
      found = glob.mayEndWith(name) ? append(found, glob) : found;
    }
    return found;
  }

  private static int slot(char letter) {
    return Character.toLowerCase(letter) % LETTERS;
  }

  private static Glob[] append(Glob[] globs, Glob glob) {
    Glob[] more = Arrays.copyOf(globs, globs.length + 1);
    more[globs.length] = glob;
    return more;
  }
}
