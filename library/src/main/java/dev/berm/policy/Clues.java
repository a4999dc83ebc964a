package dev.berm.policy;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** One quick test of a name against many globs, since nearly every file matches none. */
final class Clues {
  private final Set<String> names = new HashSet<>();
  private final Glob[] others;

  Clues(List<Glob> globs) {
    globs.forEach(glob -> glob.exactName().ifPresent(names::add));
    others = globs.stream().filter(glob -> glob.exactName().isEmpty()).toArray(Glob[]::new);
  }

  boolean mayMatch(String name) {
    for (Glob glob : others) {
      if (glob.mayEndWith(name)) {
        return true;
      }
    }
    return names.contains(name);
  }
}
