package dev.berm.backend.seatbelt;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.PatternRules;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Protected-name patterns, for a kernel that matches whole paths against extended regular
 * expressions.
 *
 * @param except the folders and files in which it does not hold
 * @param linksOnly whether it matches folders on the way to protected names, which may be anything
 *     but symbolic links
 */
public record NameRegex(String regex, List<FilePath> except, boolean linksOnly) {
  /** Alternatives are spread over several expressions, since a compiled one has a size limit. */
  private static final int MAX_LENGTH = 2000;

  /** Patterns with the same scope can share an expression. */
  private record Scope(FilePath base, String folders, boolean linksOnly) {}

  /** The private folders are the sandbox's own, where no pattern holds. */
  public static List<NameRegex> of(FileRules rules, List<FilePath> privateFolders) {
    List<FilePath> lifted =
        rules.paths().stream().filter(path -> overridesDenial(rules, path)).toList();
    Map<Scope, Set<String>> scopes =
        new TreeMap<>(
            Comparator.comparing(Scope::base)
                .thenComparing(Scope::folders)
                .thenComparing(Scope::linksOnly));
    for (PatternRules.Entry wildcard : rules.patterns().all) {
      if (wildcard.rule().effect() == FileRule.Effect.PROTECT) {
        add(wildcard, rules.patterns().exemptNames(wildcard), lifted, scopes);
      }
    }
    List<FilePath> open = new ArrayList<>(lifted);
    open.addAll(privateFolders);
    List<NameRegex> all = new ArrayList<>();
    scopes.forEach((scope, names) -> {
      FilePath base = scope.base;
      List<FilePath> except =
          open.stream().filter(path -> path.within(base) && !path.equals(base)).toList();
      String start = "^" + (base.isRoot() ? "" : Regexes.quote(base.toString())) + "/";
      for (String alternatives : join(names)) {
        all.add(
            new NameRegex(
                start + scope.folders + "(" + alternatives + ")", except, scope.linksOnly));
      }
    });
    return all;
  }

  private static void add(
      PatternRules.Entry wildcard,
      List<String> exempt,
      List<FilePath> lifted,
      Map<Scope, Set<String>> scopes) {
    Glob glob = wildcard.glob();
    boolean isDefault = wildcard.rule().isDefaultProtection();
    String others =
        exempt.contains("*") ? "" : "|/" + Regexes.nameOtherThan(new TreeSet<>(exempt)) + "(/|$)";
    String end = exempt.isEmpty() ? "(/|$)" : "(/?$" + others + ")";
    String folders =
        glob.startsAtAnyDepth() ? "(" + Regexes.nameOtherThan(glob.skipped()) + "/)*" : "";

    // A grant that lifts one match leaves the pattern in force beneath it.
    List<FilePath> bases = new ArrayList<>(List.of(glob.base()));
    if (glob.startsAtAnyDepth()) {
      lifted.stream().filter(glob::mayMatchBeneath).forEach(bases::add);
    }
    String tail = glob.tail();
    for (FilePath base : bases) {
      scopes
          .computeIfAbsent(new Scope(base, folders, false), _ -> new LinkedHashSet<>())
          .add(Regexes.ofGlob(tail, isDefault) + end);
      for (int at = tail.indexOf('/'); isDefault && at > 0; at = tail.indexOf('/', at + 1)) {
        scopes
            .computeIfAbsent(new Scope(base, folders, true), _ -> new LinkedHashSet<>())
            .add(Regexes.ofGlob(tail.substring(0, at), true) + "$");
      }
    }
  }

  private static List<String> join(Set<String> alternatives) {
    List<String> joined = new ArrayList<>();
    for (String next : alternatives) {
      boolean fits = !joined.isEmpty() && joined.getLast().length() + next.length() < MAX_LENGTH;
      joined.add(fits ? joined.removeLast() + "|" + next : next);
    }
    return joined;
  }

  /** Whether a write grant names a path at or beneath a denial, and wins. */
  private static boolean overridesDenial(FileRules rules, FilePath path) {
    return rules.rulesAt(path).stream().anyMatch(FileRule::allowsWrite)
        && rules.effectiveRule(path).allowsWrite()
        && !rules.denialsOver(path).isEmpty();
  }
}
