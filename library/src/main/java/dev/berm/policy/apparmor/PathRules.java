package dev.berm.policy.apparmor;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.PatternRules;
import dev.berm.policy.files.SecretPatterns;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * {@link FileRules} as AppArmor's. There a deny rule beats every other, whatever their order, so
 * each one is written to leave out the grants beneath it.
 */
final class PathRules {
  /**
   * With the modes that give that access, and those that a deny rule takes away to leave it. None
   * allows link(2), which needs no w on the new name: denying it too would double every pattern.
   */
  private enum Access {
    NONE("", "mrwkx"),
    READ("mrkix", "w"),
    WRITE("mrwkix", "");

    final String allowed;
    final String denied;

    Access(String allowed, String denied) {
      this.allowed = allowed;
      this.denied = denied;
    }

    /** A cache is read-only, since no overlay takes its writes. */
    static Access of(FileRule rule) {
      return rule.hides() ? NONE : rule.allowsWrite() ? WRITE : READ;
    }

    boolean exceeds(Access other) {
      return compareTo(other) > 0;
    }
  }

  /** A rule's text before and after its alternatives. */
  private record Frame(String before, String after) {}

  private final FileRules rules;
  private final Map<String, Map<Frame, Set<String>>> byComment = new LinkedHashMap<>();
  private final Map<FilePath, Access> allowed = new HashMap<>();

  /** The matches that are taken out of a pattern, since they are or hold a grant. */
  private final Set<FilePath> removedMatches = new TreeSet<>();

  private final Set<FilePath> pins = new TreeSet<>();

  PathRules(FileRules rules, Set<FilePath> pinnedLinks, SecretPatterns secrets) {
    this.rules = rules;
    rules.patterns().all.forEach(this::denyPattern);
    Set<FilePath> paths = new TreeSet<>(rules.pathsInGrants());
    paths.addAll(removedMatches);
    paths.stream().filter(path -> !Plan.isProcOrDev(path)).forEach(this::add);
    for (SecretPatterns.Entry secret : secrets.entries()) {
      PathPattern pattern = PathPattern.of(secret.glob(), true);
      pattern = pattern.without(pattern.parts().size() - 1, secret.except());
      deny("secrets are hidden by name", pattern, "", Access.NONE);
    }
    pinnedLinks.forEach(this::pin);
    String reason = "these may not be renamed or replaced, since rules go by path";
    pins.forEach(path -> deny(reason, path, Aare.FILE_OR_FOLDER, Access.READ));
  }

  private Access accessAt(FilePath path) {
    return Access.of(rules.effectiveRule(path));
  }

  private List<FilePath> grantsExceeding(Access access) {
    return rules.paths().stream()
        .filter(path -> rules.hasGrantAt(path) && accessAt(path).exceeds(access))
        .toList();
  }

  private void denyPattern(PatternRules.Entry entry) {
    Glob glob = entry.glob();
    boolean isDefault = entry.rule().isDefaultProtection();
    PathPattern pattern = PathPattern.of(glob, isDefault);
    List<String> exempt = rules.patterns().exemptNames(entry);
    if (exempt.isEmpty()) {
      denyMatches(entry.rule(), pattern, List.of());
    } else {
      denyMatches(entry.rule(), PathPattern.of(glob, false), exempt);
      // An exemption holds only in a folder whose name is in lower case.
      List<String> names = OsText.split(glob.tail(), '/');
      for (int i = 0; i < names.size(); i++) {
        denyMatches(entry.rule(), pattern.without(i + 1, List.of(names.get(i))), List.of());
      }
    }
    for (PathPattern parent : isDefault ? pattern.namedParents() : List.<PathPattern>of()) {
      deny("no link may stand for the folder of a protected name", parent, "", Access.READ);
    }
    pin(glob.base());
  }

  private static NamePattern otherThan(List<String> exempt) {
    return exempt.contains("*") ? NamePattern.NONE : NamePattern.ANY.without(exempt);
  }

  private void denyMatches(FileRule rule, PathPattern pattern, List<String> exempt) {
    Access left = Access.of(rule);
    String reason = rule.rule().toString();
    for (PathPattern part : pattern.avoiding(grantsExceeding(left), removedMatches::add)) {
      if (exempt.isEmpty()) {
        denyAllOf(reason, part.prefix(), part.alternatives(), left);
      } else {
        deny(reason, part, Aare.FILE_OR_FOLDER, left);
        denyAllOf(reason, part.prefix(), part.child(otherThan(exempt)).alternatives(), left);
      }
    }
  }

  /** Call it for parents first. */
  private void add(FilePath path) {
    FilePath at = path;
    while (!allowed.containsKey(at) && !at.isRoot()) {
      at = at.parent();
    }
    Access above = allowed.getOrDefault(at, Access.NONE);
    Access access = accessAt(path);
    String reason = rules.effectiveRule(path).rule().toString();
    boolean byPattern = isDeniedByPattern(path);
    if (access.exceeds(above)) {
      allow(reason, path, access);
    } else if (above.exceeds(access) && !byPattern) {
      denyTree(reason, path, access, exemptNames(path));
    }
    // The rules also name each pattern as if it were a path, and that needs no pin.
    if (access != Access.WRITE && (!byPattern || Stat.exists(path))) {
      pin(path.parent());
    }
  }

  private boolean isDeniedByPattern(FilePath path) {
    return !removedMatches.contains(path)
        && (rules.isProtectedByNameAlone(path)
            || rules.patterns().index.matching(path).stream()
                .anyMatch(
                    rule -> !rule.isDefaultProtection() && Access.of(rule) == accessAt(path)));
  }

  private List<String> exemptNames(FilePath folder) {
    return rules.patterns().exemptions().stream()
        .filter(glob -> glob.matches(folder.child(glob.lastPart())))
        .filter(_ -> rules.isProtectedByNameAlone(folder))
        .map(Glob::lastPart)
        .toList();
  }

  private void allow(String reason, FilePath path, Access access) {
    allowed.put(path, access);
    Frame frame = new Frame("\"", "\" " + access.allowed + ",");
    if (path.isRoot()) {
      List<String> kernels = FileRules.KERNEL_FOLDERS.stream().map(FilePath::name).toList();
      String entries = Aare.anyOf(NamePattern.ANY.without(kernels).alternatives());
      add(reason, frame, List.of("/{," + entries + Aare.AND_BENEATH + "}"));
    } else {
      add(reason, new Frame("\"" + Aare.literal(path), frame.after), List.of(Aare.AND_BENEATH));
    }
    if (Stat.is(path, Stat.Kind.FOLDER)) {
      pin(path); // a link in its place would redirect the grant of the next run
    }
  }

  private void denyTree(String reason, FilePath top, Access left, List<String> exempt) {
    List<FilePath> grants = grantsExceeding(left);
    Set<String> ways = PathPattern.namesToward(top, grants);
    NamePattern denied = otherThan(exempt);
    if (Stat.is(top, Stat.Kind.FILE) || Stat.is(top, Stat.Kind.SOCKET)) {
      deny(reason, top, "", left);
    } else if (ways.isEmpty() && exempt.isEmpty()) {
      denyAllOf(reason, Aare.literal(top), List.of(""), left);
    } else {
      deny(reason, top, Aare.FILE_OR_FOLDER, left);
      denyAllOf(reason, Aare.literal(top) + "/", denied.without(ways).alternatives(), left);
    }
    for (String way : ways) {
      if (denied.matches(way) && !grants.contains(top.child(way))) {
        denyTree(reason, top.child(way), left, List.of());
      }
    }
  }

  /** rename(2) checks only the folder that moves, and its files would leave their rules behind. */
  private void pin(FilePath path) {
    for (FilePath at = path; !at.isRoot(); at = at.parent()) {
      if (accessAt(at) == Access.WRITE) {
        pins.add(at);
      }
    }
  }

  /**
   * Denies the matches and all beneath them. The parser merges the ** of rules that end in it. Any
   * other, as in {,/**}, doubles the states that it builds, and a profile then takes minutes to
   * load.
   */
  private void denyAllOf(String reason, String prefix, List<String> alternatives, Access left) {
    for (String it : alternatives) {
      if (it.endsWith("*")) {
        add(reason, denial(prefix, "**", left), List.of(it.substring(0, it.length() - 1)));
      } else {
        add(reason, denial(prefix, Aare.FILE_OR_FOLDER, left), List.of(it));
        add(reason, denial(prefix, "**", left), List.of(it + "/"));
      }
    }
  }

  private void deny(String reason, FilePath path, String suffix, Access left) {
    add(reason, denial(Aare.literal(path), suffix, left), List.of(""));
  }

  private void deny(String reason, PathPattern pattern, String suffix, Access left) {
    add(reason, denial(pattern.prefix(), suffix, left), pattern.alternatives());
  }

  /** Without "audit", the kernel would not log what a deny rule refuses. */
  private static Frame denial(String prefix, String suffix, Access left) {
    return new Frame("audit deny \"" + prefix, suffix + "\" " + left.denied + ",");
  }

  private void add(String reason, Frame frame, List<String> alternatives) {
    byComment
        .computeIfAbsent(reason, _ -> new LinkedHashMap<>())
        .computeIfAbsent(frame, _ -> new LinkedHashSet<>())
        .addAll(alternatives);
  }

  /** The rules, in groups under a comment that names their source. */
  List<String> lines() {
    List<String> lines = new ArrayList<>();
    byComment.forEach((reason, frames) -> {
      lines.add("");
      lines.add("# " + reason);
      frames.forEach((frame, alternatives) ->
          Aare.groups(alternatives).forEach(it -> lines.add(frame.before + it + frame.after)));
    });
    return lines;
  }
}
