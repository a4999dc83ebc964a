package dev.berm.core.rules;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what the sandbox may do with each file outside. Paths must be free of symbolic links.
 *
 * <p>The rules are applied from the root down to the path. Grants add up. A denial holds for all
 * beneath it, until a deeper grant of at least its {@linkplain FileRule#rank rank} ends it.
 */
public final class FileRules {
  public static final FileRule UNGRANTED =
      new FileRule(
          FileRule.Effect.HIDE, RuleSource.builtIn("nothing outside the grants is visible"));

  /** Each sandbox has its own, so they take no rules. */
  public static final List<FilePath> KERNEL_FOLDERS =
      List.of(FilePath.of("/proc"), FilePath.of("/dev"), FilePath.of("/.berm"));

  private final NavigableMap<FilePath, List<FileRule>> named;
  private final PatternRules patterns;
  private final Remedy.Writer remedies;

  /** Caches the folders above a queried path, and the paths that rules name. */
  private final Map<FilePath, State> states = new ConcurrentHashMap<>();

  private volatile @Nullable List<FilePath> inGrants;

  /** Answers are cached, so make a new instance after changing either collection. */
  public FileRules(
      NavigableMap<FilePath, List<FileRule>> named,
      PatternRules wildcards,
      Remedy.Writer remedies) {
    this.named = named;
    this.patterns = wildcards;
    this.remedies = remedies;
  }

  public RuleDecision mayRead(FilePath path) {
    FileRule rule = effectiveRule(path);
    return rule.hides() ? refusal(rule, false, path) : RuleDecision.allow(rule.rule());
  }

  public RuleDecision mayWrite(FilePath path) {
    FileRule rule = effectiveRule(path);
    return rule.allowsWrite() ? RuleDecision.allow(rule.rule()) : refusal(rule, true, path);
  }

  /** Tries the grant first, so that no remedy is suggested that would not help. */
  private RuleDecision refusal(FileRule rule, boolean write, FilePath path) {
    RuleSource source = new RuleSource("a further grant", SettingSource.FLAG, "supposed");
    FileRule.Effect effect = write ? FileRule.Effect.WRITE : FileRule.Effect.READ;
    FileRule granted = effectiveRuleWith(path, new FileRule(effect, source));
    if (write ? !granted.allowsWrite() : granted.hides()) {
      return RuleDecision.deny(granted.rule());
    }
    if (write && !isSafeToWrite(path)) {
      return RuleDecision.deny(
          RuleSource.mandatory("folders that Berm and the system run from are read-only"));
    }
    Remedy.Kind kind = write ? Remedy.Kind.WRITE : Remedy.Kind.READ;
    return RuleDecision.deny(rule.rule(), remedies.write(kind, path.toString()));
  }

  /** A write grant at or above the system's folders would choose the code that Berm next runs. */
  public static boolean isSafeToWrite(FilePath path) {
    return !path.within(FilePath.of("/sys"))
        && Stream.of("/usr/bin", "/usr/lib", "/etc")
            .noneMatch(folder -> FilePath.of(folder).within(path));
  }

  /** The one rule that decides a path. */
  public FileRule effectiveRule(FilePath path) {
    boolean cached = states.containsKey(path) || named.containsKey(path);
    return (cached ? state(path) : inherited(path).then(allAt(path))).result();
  }

  /** The rule that would decide if one more rule named this path. */
  public FileRule effectiveRuleWith(FilePath path, FileRule extra) {
    return inherited(path).then(allAt(path, extra)).result();
  }

  /** Every path that a rule names, or that a glob matched in the scan, parents first. */
  public NavigableSet<FilePath> paths() {
    return Collections.unmodifiableNavigableSet(named.navigableKeySet());
  }

  /** Those of the {@link #paths} that are at or beneath a grant. The others need no mount. */
  public List<FilePath> pathsInGrants() {
    List<FilePath> paths = inGrants;
    if (paths == null) {
      paths = new ArrayList<>();
      FilePath top = null;
      for (FilePath path : named.keySet()) {
        if (top == null || !path.within(top)) {
          top = hasGrantAt(path) ? path : null;
        }
        if (top != null) {
          paths.add(path);
        }
      }
      inGrants = paths;
    }
    return Collections.unmodifiableList(paths);
  }

  public PatternRules patterns() {
    return patterns;
  }

  /** The rules that name exactly this path. */
  public List<FileRule> rulesAt(FilePath path) {
    return named.getOrDefault(path, List.of());
  }

  public boolean hasGrantAt(FilePath path) {
    for (FileRule rule : rulesAt(path)) {
      if (rule.isGrant()) {
        return true;
      }
    }
    return false;
  }

  /** Whether a denial names or matches exactly this path, even if a grant overrides it. */
  public boolean hasDenialAt(FilePath path) {
    return !allAt(path).stream().allMatch(FileRule::isGrant);
  }

  /** Whether a write grant is at or above a path, whatever denials lie between. */
  public boolean isInWritableGrant(FilePath path) {
    return rulesAt(path).stream().anyMatch(FileRule::allowsWrite)
        || (!path.isRoot() && isInWritableGrant(path.parent()));
  }

  /** Whether the sandbox could replace one of the symbolic links on the way to a path. */
  public boolean mayRedirect(ResolvedPath path) {
    return path.links().stream().anyMatch(link -> effectiveRule(link.path()).allowsWrite());
  }

  /** Whether only a built-in glob's match of exactly this path protects it. */
  public boolean isProtectedByNameAlone(FilePath path) {
    return effectiveRule(path).isDefaultProtection()
        && inherited(path).then(withoutDefaultGlobs(path)).result().isGrant();
  }

  /** The denials of a path and of the folders above it, whatever is granted there. */
  public List<FileRule> denialsOver(FilePath path) {
    return denialsOver(path, allAt(path));
  }

  private List<FileRule> denialsOver(FilePath path, List<FileRule> here) {
    FilePath parent = path.parent();
    List<FileRule> denials = new ArrayList<>();
    if (!path.isRoot()) {
      boolean exempt = patterns.exempts(path);
      denials = denialsOver(parent, exempt ? withoutDefaultGlobs(parent) : allAt(parent));
    }
    here.stream().filter(rule -> !rule.isGrant()).forEach(denials::add);
    return denials;
  }

  /**
   * True only if the globs treat each relative path the same beneath both folders, as a rename
   * needs. For rules that name a path beneath them, ask {@link #leadsToDenial}.
   */
  public boolean treatsAlike(FilePath a, FilePath b) {
    return patterns.distinct.stream().allMatch(entry -> entry.glob().treatsAlike(a, b))
        && patterns.exemptions().stream().allMatch(glob -> glob.treatsAlike(a, b))
        && denialsOver(a).equals(denialsOver(b));
  }

  /** Whether a symbolic link at this path would redirect a denied or exempt path. */
  public boolean leadsToDenial(FilePath path) {
    for (FilePath next = named.higherKey(path);
        next != null && next.within(path);
        next = named.higherKey(next)) {
      if (hasDenialAt(next)) {
        return true;
      }
    }
    return patterns.distinct.stream().anyMatch(entry -> entry.glob().leadsThrough(path))
        || patterns.exempts(path);
  }

  private State state(FilePath path) {
    State state = states.get(path);
    if (state == null) {
      state = inherited(path).then(allAt(path));
      states.put(path, state);
    }
    return state;
  }

  private State inherited(FilePath path) {
    if (path.isRoot()) {
      return new State(null, null, null);
    }
    // An exemption cancels the parent's match alone: .claude/commands/.claude/worktrees stays
    // denied.
    FilePath parent = path.parent();
    return patterns.exempts(path)
        ? inherited(parent).then(withoutDefaultGlobs(parent))
        : state(parent);
  }

  private List<FileRule> allAt(FilePath path, FileRule... extra) {
    List<FileRule> rules = new ArrayList<>(rulesAt(path));
    Collections.addAll(rules, extra);
    rules.addAll(patterns.index.matching(path));
    return rules;
  }

  private List<FileRule> withoutDefaultGlobs(FilePath path) {
    List<FileRule> rules = patterns.index.matching(path);
    rules.removeIf(FileRule::isDefaultProtection);
    rules.addAll(0, rulesAt(path));
    return rules;
  }

  /** The strongest rule of each sort that is in force at a path. */
  private record State(
      @Nullable FileRule grant, @Nullable FileRule hide, @Nullable FileRule protect) {
    /** The state one level down. Grants come first, so a denial of the same path beats them. */
    State then(List<FileRule> here) {
      State next = this;
      for (FileRule rule : here) {
        // The overriding grant then ends this denial, and with it the grants above.
        next = rule.hides() && isOverridden(rule, here) ? next.deny(rule) : next;
      }
      int leastRank = next.hide == null ? 0 : next.hide.rank();
      for (FileRule rule : here) {
        next = rule.isGrant() && rule.rank() >= leastRank ? next.allow(rule) : next;
      }
      for (FileRule rule : here) {
        next = rule.isGrant() || isOverridden(rule, here) ? next : next.deny(rule);
      }
      return next;
    }

    private static boolean isOverridden(FileRule denial, List<FileRule> here) {
      for (FileRule rule : here) {
        if (rule.overrides(denial)) {
          return true;
        }
      }
      return false;
    }

    private State allow(FileRule rule) {
      boolean adds = hide != null || grant == null || rule.effect().compareTo(grant.effect()) >= 0;
      boolean unprotects = protect != null && rule.allowsWrite() && rule.rank() >= protect.rank();
      return new State(adds ? rule : grant, null, unprotects ? null : protect);
    }

    private State deny(FileRule rule) {
      return rule.hides()
          ? new State(grant, stronger(hide, rule), protect)
          : new State(grant, hide, stronger(protect, rule));
    }

    private static FileRule stronger(@Nullable FileRule above, FileRule here) {
      return above != null && above.rank() > here.rank() ? above : here;
    }

    FileRule result() {
      if (hide != null || grant == null) {
        return hide == null ? UNGRANTED : hide;
      }
      return protect != null && grant.allowsWrite() ? protect : grant;
    }
  }
}
