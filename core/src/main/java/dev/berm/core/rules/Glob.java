package dev.berm.core.rules;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** A pattern for paths beneath a folder: *, ? and [a-z] within a name, and ** across names. */
public final class Glob {
  private static final String ANY_DEPTH = "**";

  private final FilePath base;
  private final List<String> parts;
  private final Set<String> skipped;
  private final boolean ignoresCase;

  /** The literal start, end and longest literal run of the last part. */
  private final String prefix;

  private final String suffix;
  private final String infix;

  public Glob(FilePath base, String pattern) {
    this(base, pattern, Set.of(), false);
  }

  /** The pattern never matches inside a folder that has one of the skipped names. */
  public Glob(FilePath base, String pattern, Set<String> skipped, boolean ignoresCase) {
    this(
        base,
        partsOf(ignoresCase ? pattern.toLowerCase(Locale.ROOT) : pattern),
        skipped,
        ignoresCase);
  }

  /** From parts that are known to be valid, and in lower case if case is ignored. */
  public Glob(FilePath base, List<String> parts, Set<String> skipped, boolean ignoresCase) {
    this.base = base;
    this.parts = parts;
    this.skipped = skipped;
    this.ignoresCase = ignoresCase;
    String last = parts.get(parts.size() - 1);
    int first = firstWildcard(last);
    int end = first < 0 ? 0 : last.length();
    while (end > 0 && !isSpecial(last.charAt(end - 1))) {
      end--;
    }
    this.prefix = first < 0 ? last : last.substring(0, first);
    this.suffix = first < 0 ? last : last.substring(end);
    String longest = "";
    if (first >= 0 && !ignoresCase && !last.contains("[")) {
      for (String run : OsText.split(last.replace('?', '*'), '*')) {
        longest = run.length() > longest.length() ? run : longest;
      }
    }
    this.infix = longest;
  }

  private static List<String> partsOf(String pattern) {
    List<String> parts = OsText.split(pattern, '/');
    if (parts.isEmpty()) {
      throw new IllegalArgumentException(
          '"' + pattern + "\" names no file; write a name or a wildcard");
    }
    if (parts.size() > 60 || parts.contains("..") || parts.contains(".")) {
      throw new IllegalArgumentException(
          '"' + pattern + "\" is too deep, or has . or .. after a wildcard; simplify it");
    }
    return parts;
  }

  private String fold(String text) {
    return ignoresCase ? text.toLowerCase(Locale.ROOT) : text;
  }

  /** Whether the path matches a named part before the last, as .github does in .github/hooks. */
  public boolean leadsThrough(FilePath path) {
    return !restBeneath(path).isEmpty();
  }

  /** The parts after a folder that the pattern {@link #leadsThrough}; else empty. */
  public List<String> restBeneath(FilePath path) {
    String name = fold(path.name());
    for (int i = 0; i < parts.size() - 1; i++) {
      if (!parts.get(i).equals(ANY_DEPTH)
          && nameMatches(parts.get(i), name)
          && (positionsBeneath(path) >> (i + 1) & 1) != 0) {
        return parts.subList(i + 1, parts.size());
      }
    }
    return List.of();
  }

  public static boolean anyMatches(List<Glob> globs, FilePath path) {
    for (Glob glob : globs) {
      if (glob.matches(path)) {
        return true;
      }
    }
    return false;
  }

  static boolean isSpecial(char c) {
    return "*?[]".indexOf(c) >= 0;
  }

  public static boolean isPattern(String text) {
    return firstWildcard(text) >= 0;
  }

  public static int firstWildcard(String text) {
    for (int i = 0; i < text.length(); i++) {
      if ("*?[".indexOf(text.charAt(i)) >= 0) {
        return i;
      }
    }
    return -1;
  }

  /** The index of the bracket that closes a set such as [a-z], or -1 if none starts here. */
  public static int endOfSet(String pattern, int at) {
    boolean negated = pattern.startsWith("[!", at) || pattern.startsWith("[^", at);
    return pattern.charAt(at) == '[' ? pattern.indexOf(']', at + (negated ? 3 : 2)) : -1;
  }

  public String lastPart() {
    return parts.getLast();
  }

  /** Whether it is ** and one name, as most default patterns are. */
  public boolean isOneName() {
    return parts.size() == 2 && startsAtAnyDepth();
  }

  /** The parts before the last, but for any **. */
  public List<String> leadingParts() {
    List<String> leading = new ArrayList<>(parts.subList(0, parts.size() - 1));
    leading.removeAll(List.of(ANY_DEPTH));
    return leading;
  }

  public boolean startsAtAnyDepth() {
    return parts.getFirst().equals(ANY_DEPTH);
  }

  /** The pattern without a leading **. */
  public String tail() {
    return isOneName()
        ? lastPart()
        : String.join("/", parts.subList(startsAtAnyDepth() ? 1 : 0, parts.size()));
  }

  boolean ignoresCase() {
    return ignoresCase;
  }

  public Set<String> skipped() {
    return skipped;
  }

  public FilePath base() {
    return base;
  }

  /** A quick test of a path's last name, which spares most files the full match. */
  boolean mayEndWith(String name) {
    return name.regionMatches(
            ignoresCase, name.length() - suffix.length(), suffix, 0, suffix.length())
        && name.regionMatches(ignoresCase, 0, prefix, 0, prefix.length())
        && name.contains(infix);
  }

  public boolean matches(FilePath path) {
    return mayEndWith(path.name()) && (positions(path) >> parts.size()) != 0;
  }

  public boolean mayMatchBeneath(FilePath folder) {
    return positionsBeneath(folder) != 0;
  }

  /** Whether the same relative paths match beneath two folders. */
  boolean treatsAlike(FilePath a, FilePath b) {
    boolean holdsBase = (base.within(a) && !base.equals(a)) || (base.within(b) && !base.equals(b));
    return holdsBase ? a.equals(b) : positionsBeneath(a) == positionsBeneath(b);
  }

  private long positionsBeneath(FilePath folder) {
    return folder.equals(base) || !skipped.contains(folder.name())
        ? positions(folder) & ((1L << parts.size()) - 1)
        : 0;
  }

  /** Bit N is set if the first N parts can match the path. No input makes this backtrack. */
  private long positions(FilePath path) {
    if (!path.within(base)) {
      return 0;
    }
    List<String> names = path.equals(base) ? List.of() : OsText.split(path.relativeTo(base), '/');
    long positions = skipAhead(1);
    for (int n = 0; n < names.size(); n++) {
      if (n > 0 && skipped.contains(names.get(n - 1))) {
        return 0;
      }
      long next = 0;
      for (int i = 0; i < parts.size(); i++) {
        if ((positions >> i & 1) != 0 && parts.get(i).equals(ANY_DEPTH)) {
          next |= 1L << i;
        } else if ((positions >> i & 1) != 0 && nameMatches(parts.get(i), fold(names.get(n)))) {
          next |= 2L << i;
        }
      }
      positions = skipAhead(next);
    }
    return positions;
  }

  private long skipAhead(long positions) {
    for (int i = 0; i < parts.size(); i++) {
      positions |= parts.get(i).equals(ANY_DEPTH) ? (positions >> i & 1) << (i + 1) : 0;
    }
    return positions;
  }

  public static boolean nameMatches(String pattern, String name) {
    if (pattern.equals(name)) {
      return true; // in app/[id]/*.pem, [id] is a real folder's name
    }
    if (!isPattern(pattern)) {
      return false;
    }
    int[] wanted = pattern.codePoints().toArray();
    int[] given = name.codePoints().toArray();
    int at = 0;
    int star = -1;
    int retry = 0;
    for (int i = 0; i < given.length; ) {
      int next = at < wanted.length ? step(wanted, at, given[i]) : -1;
      if (at < wanted.length && wanted[at] == '*') {
        star = ++at;
        retry = i;
      } else if (next >= 0) {
        at = next;
        i++;
      } else if (star >= 0) {
        at = star;
        i = ++retry;
      } else {
        return false;
      }
    }
    while (at < wanted.length && wanted[at] == '*') {
      at++;
    }
    return at == wanted.length;
  }

  /** Where the pattern goes on after matching one character, or -1. */
  private static int step(int[] pattern, int at, int character) {
    if (pattern[at] == '[' && at + 2 < pattern.length) {
      boolean negated = pattern[at + 1] == '!' || pattern[at + 1] == '^';
      boolean found = false;
      int first = at + (negated ? 2 : 1);
      for (int i = first; i < pattern.length; i++) {
        if (pattern[i] == ']' && i > first) {
          return found != negated ? i + 1 : -1;
        }
        boolean range = i + 2 < pattern.length && pattern[i + 1] == '-' && pattern[i + 2] != ']';
        found |= character >= pattern[i] && character <= pattern[range ? i + 2 : i];
        i += range ? 2 : 0;
      }
    }
    return pattern[at] == '?' || pattern[at] == character ? at + 1 : -1;
  }
}
