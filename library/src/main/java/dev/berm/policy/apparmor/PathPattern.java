package dev.berm.policy.apparmor;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Glob;
import dev.berm.policy.files.DefaultFileRules;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * A {@link Glob} from which single paths can be taken away.
 *
 * @param depth how many folders the base lies beneath that of the original glob
 */
record PathPattern(FilePath base, int depth, List<Part> parts) {
  /** One name, or if it repeats, any number of folders. The last part never repeats. */
  record Part(NamePattern names, boolean repeats) {}

  /**
   * AppArmor cannot repeat a group, so "any number of folders but node_modules" is written out for
   * this many. Each one adds a copy of all the names to the kernel's automaton.
   */
  static final int SKIPPING_DEPTH = 4;

  /** The folders that the default patterns enter, and the profile's variable for them. */
  static final NamePattern SEARCHED =
      NamePattern.ANY.without(new TreeSet<>(DefaultFileRules.SKIPPED));

  private static final String SEARCHED_VARIABLE = "@{SEARCHED}";

  static PathPattern of(Glob glob, boolean ignoresCase) {
    Part anyDepth =
        new Part(
            glob.skipped().equals(DefaultFileRules.SKIPPED) ? SEARCHED : NamePattern.ANY, true);
    List<Part> parts = new ArrayList<>(glob.startsAtAnyDepth() ? List.of(anyDepth) : List.of());
    for (String part : OsText.split(glob.tail(), '/')) {
      if (!part.equals("**")) {
        parts.add(new Part(NamePattern.of(part, ignoresCase), false));
      } else if (parts.isEmpty() || !parts.getLast().repeats) {
        parts.add(anyDepth);
      }
    }
    if (parts.getLast().repeats) {
      parts.add(new Part(NamePattern.ANY, false));
    }
    return new PathPattern(glob.base(), 0, parts);
  }

  /** This pattern, but for some names in the place of one part. */
  PathPattern without(int index, Collection<String> names) {
    List<Part> changed = new ArrayList<>(parts);
    changed.set(index, new Part(parts.get(index).names.without(names), false));
    return new PathPattern(base, depth, changed);
  }

  /** The entries with these names in each match. */
  PathPattern child(NamePattern names) {
    List<Part> longer = new ArrayList<>(parts);
    longer.add(new Part(names, false));
    return new PathPattern(base, depth, longer);
  }

  /** The patterns of the folders that the parts before the last one name. */
  List<PathPattern> namedParents() {
    List<PathPattern> found = new ArrayList<>();
    for (int end = 1; end < parts.size(); end++) {
      if (!parts.get(end - 1).repeats) {
        found.add(new PathPattern(base, depth, parts.subList(0, end)));
      }
    }
    return found;
  }

  /**
   * Patterns for every match that is not at or above one of the paths.
   *
   * @param removed gets the matches that are
   */
  List<PathPattern> avoiding(Collection<FilePath> paths, Consumer<FilePath> removed) {
    Set<String> ways = namesToward(base, paths.stream().filter(this::matchesAtOrAbove).toList());
    if (ways.isEmpty()) {
      return List.of(this);
    }
    Part first = parts.getFirst();
    List<Part> next = first.repeats ? parts : parts.subList(1, parts.size());
    List<Part> others = new ArrayList<>(next);
    others.addFirst(new Part(first.names.without(ways), false));
    List<PathPattern> left = new ArrayList<>(List.of(new PathPattern(base, depth, others)));
    if (first.repeats) {
      left.addAll(withoutFirst().avoiding(paths, removed));
    }
    for (String way : ways) {
      if (first.names.matches(way) && next.isEmpty()) {
        removed.accept(base.child(way));
      } else if (first.names.matches(way)) {
        left.addAll(new PathPattern(base.child(way), depth + 1, next).avoiding(paths, removed));
      }
    }
    return left;
  }

  /** The entries of a folder that are, or lead to, one of the paths. */
  static Set<String> namesToward(FilePath folder, Collection<FilePath> paths) {
    Set<String> names = new TreeSet<>();
    for (FilePath path : paths) {
      if (path.within(folder) && !path.equals(folder)) {
        names.add(OsText.split(path.relativeTo(folder), '/').getFirst());
      }
    }
    return names;
  }

  private boolean matchesAtOrAbove(FilePath path) {
    if (parts.isEmpty()) {
      return true;
    }
    Part first = parts.getFirst();
    List<Part> next = first.repeats ? parts : parts.subList(1, parts.size());
    return (first.repeats && withoutFirst().matchesAtOrAbove(path))
        || namesToward(base, List.of(path)).stream()
            .filter(first.names::matches)
            .anyMatch(way -> new PathPattern(base.child(way), depth, next).matchesAtOrAbove(path));
  }

  private PathPattern withoutFirst() {
    return new PathPattern(base, depth, parts.subList(1, parts.size()));
  }

  /** The base and a leading **, which many patterns have in common. */
  String prefix() {
    return Aare.literal(base) + "/" + (parts.getFirst().repeats ? folders(0) : "");
  }

  /** What may follow the {@link #prefix}. There is none if the pattern matches nothing. */
  List<String> alternatives() {
    List<String> all = List.of("");
    for (int i = parts.getFirst().repeats ? 1 : 0; i < parts.size(); i++) {
      Part part = parts.get(i);
      String slash = part.repeats || i == parts.size() - 1 ? "" : "/";
      List<String> next = part.repeats ? List.of(folders(i)) : part.names.alternatives();
      all = all.stream().flatMap(start -> next.stream().map(it -> start + it + slash)).toList();
    }
    return all;
  }

  private String folders(int index) {
    int levels = parts.get(index).names.equals(SEARCHED) ? SKIPPING_DEPTH - depth - index : 0;
    String text = "{,**/}";
    for (int i = 0; i < levels; i++) {
      text = "{," + SEARCHED_VARIABLE + "/" + text + "}";
    }
    return text;
  }

  /** The line before the profile that defines the variable. */
  static String preamble() {
    return SEARCHED_VARIABLE + "=\"" + Aare.anyOf(SEARCHED.alternatives()) + "\"";
  }
}
