package dev.berm.core.rules;

import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.policy.ConfiguredFileRules;
import dev.berm.policy.PatternRules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Decides what the sandbox may do with each of the host's files. All paths are real ones. */
public final class FileRules {
  /** What holds where no rule does. */
  public static final FileRule UNGRANTED =
      new FileRule(
          FileRule.Effect.HIDE, RuleSource.builtIn("nothing outside the grants is visible"));

  /** Each sandbox has its own, so they take no rules. */
  public static final List<FilePath> KERNEL_FOLDERS =
      List.of(FilePath.of("/proc"), FilePath.of("/dev"), FilePath.of("/.berm"));

  /** A rule for every path that a glob matches. */
  public record Wildcard(Glob glob, FileRule rule) {}

  private final NavigableMap<FilePath, List<FileRule>> named;
  private final PatternRules wildcards;
  private final Map<FilePath, Standing> known = new ConcurrentHashMap<>();
  private volatile @Nullable List<FilePath> inGrants;

  public FileRules(NavigableMap<FilePath, List<FileRule>> named, PatternRules wildcards) {
    this.named = named;
    this.wildcards = wildcards;
  }

  /** Every path that a rule names or was found to match, parents first. */
  public NavigableSet<FilePath> paths() {
    return Collections.unmodifiableNavigableSet(named.navigableKeySet());
  }

  /** Those of the {@link #paths} that a grant is at or above. The many others stay out of sight. */
  public List<FilePath> pathsInGrants() {
    List<FilePath> paths = inGrants;
    if (paths == null) {
      paths = Collections.unmodifiableList(findPathsInGrants());
      inGrants = paths;
    }
    return paths;
  }

  private List<FilePath> findPathsInGrants() {
    List<FilePath> paths = new ArrayList<>();
    FilePath top = null;
    for (Map.Entry<FilePath, List<FileRule>> entry : named.entrySet()) {
      if (top == null || !entry.getKey().within(top)) {
        top = null;
        for (FileRule rule : entry.getValue()) {
          top = rule.isGrant() ? entry.getKey() : top;
        }
      }
      if (top != null) {
        paths.add(entry.getKey());
      }
    }
    return paths;
  }

  public PatternRules wildcards() {
    return wildcards;
  }

  /**
   * The last part of each pattern, which may hold wildcards. The default patterns ignore case, so
   * compare without it.
   */
  public Set<String> deniedNames() {
    Set<String> names = new TreeSet<>();
    wildcards.forEach(wildcard -> names.add(wildcard.glob.lastPart()));
    return names;
  }

  /** The other parts of the patterns, in the same form. */
  public Set<String> leadingNames() {
    Set<String> names = new TreeSet<>();
    wildcards.forEach(wildcard -> names.addAll(wildcard.glob.leadingParts()));
    return names;
  }

  /** Such as ".claude/worktrees": folders of ordinary files inside a folder of settings. */
  public Set<String> exemptFolders() {
    Set<String> names = new TreeSet<>();
    wildcards.exemptFolders.forEach(glob -> names.add(glob.tail()));
    return names;
  }

  /** Whether this is a folder of hooks that a tool generates and git ignores. */
  public boolean isGenerated(FilePath folder) {
    return Glob.anyMatches(wildcards.generated, folder);
  }

  /**
   * True only if the patterns say the same of every path beneath one folder as of the same relative
   * path beneath the other. For rules that name a path beneath them, ask {@link #leadsToDenial}.
   */
  public boolean treatsAlike(FilePath a, FilePath b) {
    for (Wildcard wildcard : wildcards.distinctInReach()) {
      if (!wildcard.glob.treatsAlike(a, b)) {
        return false;
      }
    }
    return wildcards.exemptions().stream().allMatch(glob -> glob.treatsAlike(a, b))
        && denialsOver(a).equals(denialsOver(b));
  }

  /**
   * Whether a link here would redirect a path beneath it that a denial names or a pattern spells
   * out, or what a tool writes to an exempt path.
   */
  public boolean leadsToDenial(FilePath path) {
    for (FilePath next = named.higherKey(path);
        next != null && next.within(path);
        next = named.higherKey(next)) {
      if (hasDenialAt(next)) {
        return true;
      }
    }
    for (Wildcard wildcard : wildcards.distinctInReach()) {
      if (wildcard.glob.leadsThrough(path)) {
        return true;
      }
    }
    return wildcards.exempts(path);
  }

  /** The write grants that lift a denial of their path, or of a folder above it. */
  public List<FilePath> grantsInsideDenials() {
    List<FilePath> grants = new ArrayList<>();
    named.forEach((path, rules) -> {
      if (rules.stream().anyMatch(rule -> rule.effect() == FileRule.Effect.WRITE)
          && mayWrite(path).allowed()
          && !denialsOver(path).isEmpty()) {
        grants.add(path);
      }
    });
    return grants;
  }

  public boolean hasGrantAt(FilePath path) {
    return named.getOrDefault(path, List.of()).stream().anyMatch(FileRule::isGrant);
  }

  /** Whether the sandbox could write the path, but for the denials in between. */
  public boolean isInWritableGrant(FilePath path) {
    return named.getOrDefault(path, List.of()).stream()
            .anyMatch(rule -> rule.effect() == FileRule.Effect.WRITE)
        || (!path.isRoot() && isInWritableGrant(path.parent()));
  }

  /** Whether a denial names or matches this very path, be it lifted or not. */
  public boolean hasDenialAt(FilePath path) {
    return at(path, List.of()).stream().anyMatch(rule -> !rule.isGrant());
  }

  public RuleDecision mayRead(FilePath path) {
    FileRule rule = ruling(path);
    return rule.hides() ? refusal(rule, PolicyKey.READ, path) : RuleDecision.allow(rule.rule());
  }

  public RuleDecision mayWrite(FilePath path) {
    FileRule rule = ruling(path);
    return rule.effect() == FileRule.Effect.WRITE
        ? RuleDecision.allow(rule.rule())
        : refusal(rule, PolicyKey.WRITE, path);
  }

  /**
   * The denials of a path and of the folders above it, whether or not anything is granted there.
   */
  public List<FileRule> denialsOver(FilePath path) {
    return denialsOver(path, at(path, List.of()));
  }

  private List<FileRule> denialsOver(FilePath path, List<FileRule> here) {
    FilePath parent = path.parent();
    List<FileRule> denials =
        path.isRoot()
            ? new ArrayList<>()
            : denialsOver(
                parent,
                wildcards.exempts(path) ? butDefaultPatterns(parent) : at(parent, List.of()));
    here.stream().filter(rule -> !rule.isGrant()).forEach(denials::add);
    return denials;
  }

  /** Whether a link on the way is one that the sandbox could point somewhere else. */
  public boolean mayRedirect(ResolvedPath trail) {
    return trail.links().stream().anyMatch(link -> mayWrite(link.path()).allowed());
  }

  private RuleDecision refusal(FileRule rule, PolicyKey key, FilePath path) {
    // Try the grant, so that Berm never suggests one that would not help.
    FileRule.Effect effect = key == PolicyKey.READ ? FileRule.Effect.READ : FileRule.Effect.WRITE;
    FileRule grant = new FileRule(effect, Setting.flag(key, path.toString()).rule());
    FileRule then = ruling(path, List.of(grant));
    boolean helps = key == PolicyKey.READ ? !then.hides() : then.effect() == effect;
    if (helps && key == PolicyKey.WRITE && !ConfiguredFileRules.isSafeToWrite(path)) {
      return RuleDecision.deny(
          RuleSource.sealed("folders that Berm and the system run from are read-only"));
    }
    return helps ? RuleDecision.deny(rule.rule(), key, path) : RuleDecision.deny(then.rule());
  }

  /** The one rule that has the last word on a path. */
  public FileRule ruling(FilePath path) {
    Standing standing = known.get(path);
    if (standing != null) {
      return standing.result();
    }
    return named.containsKey(path) ? standing(path).result() : ruling(path, List.of());
  }

  public FileRule ruling(FilePath path, List<FileRule> extra) {
    return above(path).then(at(path, extra)).result();
  }

  private Standing above(FilePath path) {
    if (path.isRoot()) {
      return new Standing();
    }
    FilePath parent = path.parent();
    // Only the parent's own match is left out: .claude/commands/.claude/worktrees is no work tree.
    return wildcards.exempts(path)
        ? above(parent).then(butDefaultPatterns(parent))
        : standing(parent);
  }

  /** Whether nothing but a default pattern's match of this very path protects it. */
  public boolean isProtectedByNameAlone(FilePath path) {
    return ruling(path).isDefaultProtection()
        && above(path).then(butDefaultPatterns(path)).result().isGrant();
  }

  private List<FileRule> butDefaultPatterns(FilePath path) {
    List<FileRule> rules = wildcards.at(path);
    rules.removeIf(FileRule::isDefaultProtection);
    rules.addAll(0, named.getOrDefault(path, List.of()));
    return rules;
  }

  /** Parents and the paths that rules name are asked about often, so each is worked out once. */
  private Standing standing(FilePath path) {
    Standing standing = known.get(path);
    if (standing == null) {
      standing = above(path).then(at(path, List.of()));
      known.put(path, standing);
    }
    return standing;
  }

  private List<FileRule> at(FilePath path, List<FileRule> extra) {
    List<FileRule> rules = new ArrayList<>(named.getOrDefault(path, List.of()));
    rules.addAll(extra);
    rules.addAll(wildcards.at(path));
    return rules;
  }

  /** What holds at one folder, on the way down from the root. */
  private static final class Standing {
    private @Nullable FileRule grant;
    private @Nullable FileRule hidden;
    private @Nullable FileRule guarded;

    /** What holds one step down, where these rules are. This one is left as it is. */
    Standing then(List<FileRule> here) {
      if (here.isEmpty()) {
        return this;
      }
      Standing next = new Standing();
      next.grant = grant;
      next.hidden = hidden;
      next.guarded = guarded;
      next.apply(here);
      return next;
    }

    private void apply(List<FileRule> here) {
      List<FileRule> denials = new ArrayList<>();
      for (FileRule rule : here) {
        if (rule.isGrant()) {
          continue;
        }
        boolean lifted = false;
        for (FileRule other : here) {
          lifted |= other.lifts(rule);
        }
        if (!lifted) {
          denials.add(rule);
        } else if (rule.hides()) {
          hidden = stronger(hidden, rule); // for the grant to lift, and so set the access anew
        }
      }
      for (FileRule rule : here) {
        if (rule.isGrant()) {
          open(rule);
        }
      }
      for (FileRule denial : denials) {
        if (denial.hides()) {
          hidden = stronger(hidden, denial);
        } else {
          guarded = stronger(guarded, denial);
        }
      }
    }

    private void open(FileRule rule) {
      if (hidden != null) {
        if (rule.rank() < hidden.rank()) {
          return;
        }
        hidden = null;
        grant = null;
      }
      if (grant == null || rule.effect().compareTo(grant.effect()) >= 0) {
        grant = rule; // grants add up: a read beneath a write takes nothing away
      }
      if (guarded != null
          && rule.effect() == FileRule.Effect.WRITE
          && rule.rank() >= guarded.rank()) {
        guarded = null;
      }
    }

    private static FileRule stronger(@Nullable FileRule above, FileRule here) {
      return above != null && above.rank() > here.rank() ? above : here;
    }

    FileRule result() {
      if (hidden != null || grant == null) {
        return hidden == null ? UNGRANTED : hidden;
      }
      return guarded != null && grant.effect() == FileRule.Effect.WRITE ? guarded : grant;
    }
  }
}
