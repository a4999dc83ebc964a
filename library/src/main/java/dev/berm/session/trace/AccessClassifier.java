package dev.berm.session.trace;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import dev.berm.os.ProcessRoot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Decides which file accesses are logged. A seccomp notification comes before the call's result, so
 * this predicts a refusal from the plan's mounts, and takes the rule from the policy.
 */
final class AccessClassifier {
  /** Libraries look here for optional settings, whatever the program's own work is. */
  private static final List<FilePath> SYSTEM_SETTINGS =
      Stream.of("/etc", "/sys", "/run", "/var/cache", "/var/lib/dbus").map(FilePath::of).toList();

  private static final int MAX_REMEMBERED = 10_000;
  private static final int MAX_REMEMBERED_LENGTH = 256;

  private final Set<String> harmless = new HashSet<>();
  private final Map<FilePath, Mount> mounts = new HashMap<>();
  private final List<FilePath> onTrial = new ArrayList<>();
  private final FileRules rules;
  private final FilePath home;
  private final ProcessRoot inside;

  AccessClassifier(FileRules rules, Plan plan, FilePath home, ProcessRoot inside) {
    this.rules = rules;
    this.home = home;
    this.inside = inside;
    for (Mount mount : plan.mounts()) {
      if (mount.kind() != Mount.Kind.LINK) {
        mounts.put(mount.path(), mount);
      }
      if (mount.kind().showsHost() && mount.rule().source().equals(Tracer.ON_TRIAL)) {
        onTrial.add(mount.path());
      }
    }
  }

  /** The innermost mount at or above a path. The root counts as an empty folder. */
  private Mount mountAt(FilePath path) {
    for (FilePath at = path; ; at = at.parent()) {
      Mount mount = mounts.get(at);
      if (mount != null) {
        return mount;
      }
      if (at.isRoot()) {
        return Mount.own(Mount.Kind.EMPTY_DIR, at, "", "");
      }
    }
  }

  /** A compiler asks for the same system headers again and again. */
  boolean isKnownHarmless(FileCall use) {
    return !use.access().writes() && harmless.contains(use.path().text());
  }

  /** Remembers a read that starts and ends where the sandbox can change nothing. */
  void noteHarmless(FileCall use, FilePath resolved) {
    String text = use.path().text();
    if (!use.access().writes()
        && use.followsLink()
        && text.startsWith("/")
        && text.length() <= MAX_REMEMBERED_LENGTH
        && mountAt(resolved).kind() == Mount.Kind.READ
        && isFixed(FilePath.of(text))) {
      if (harmless.size() == MAX_REMEMBERED) {
        harmless.clear();
      }
      harmless.add(text);
    }
  }

  private boolean isFixed(FilePath path) {
    return !mountAt(path).kind().isWritable() && !Plan.isProcOrDev(path);
  }

  /** Takes a path that was resolved inside. */
  Optional<TracedAccess> classify(AccessKind access, FilePath path) throws Errno {
    Mount mount = mountAt(path);
    Mount.Kind kind = mount.kind();
    if (!onTrial.isEmpty() && isReadOnTrial(access, path, kind)) {
      return Optional.of(
          new TracedAccess(
              access, path, RuleDecision.allow(mount.rule()), false, Optional.empty()));
    }
    if ((kind.showsHost() && !access.writes())
        || kind == Mount.Kind.GENERATED
        || kind == Mount.Kind.OWN_FILE
        || Plan.isProcOrDev(path)) {
      return Optional.empty();
    }
    boolean there = inside.stat(path).isPresent();
    if (!access.writes()) {
      boolean masked = kind == Mount.Kind.HIDE || kind == Mount.Kind.EMPTY_FILE;
      return !there || (masked && access != AccessKind.LOOK)
          ? refusal(access, path, path, mount)
          : Optional.empty();
    }
    if (there && access.needsFreeName()) {
      return Optional.empty();
    }
    boolean possible = there || (access.creates && inside.stat(path.parent()).isPresent());
    if (possible && kind.isWritable()) {
      return Optional.of(
          new TracedAccess(
              access, path, RuleDecision.allow(mount.rule()), false, Optional.empty()));
    }
    if (!possible && kind.showsHost()) {
      return Optional.empty();
    }
    return refusal(access, path, mustBeWritable(access, path), mount);
  }

  /** A read under a grant on trial, or the listing of a folder that exists only to contain one. */
  private boolean isReadOnTrial(AccessKind access, FilePath path, Mount.Kind kind) {
    if (access.writes()) {
      return false;
    }
    return kind.showsHost()
        ? path.withinAny(onTrial) && Stat.exists(path)
        : access == AccessKind.READ && onTrial.stream().anyMatch(grant -> grant.within(path));
  }

  /** A grant needs a path that exists, and a granted file cannot be removed from its folder. */
  private FilePath mustBeWritable(AccessKind access, FilePath path) {
    if (!Stat.exists(path)) {
      return access.creates ? path.parent() : path;
    }
    boolean removes = access.changesFolder && !access.needsFreeName();
    return removes && !rules.mayWrite(ResolvedPath.real(path.parent())).allowed()
        ? path.parent()
        : path;
  }

  /** The subject is the path or its folder. Empty unless that exists outside the sandbox. */
  private Optional<TracedAccess> refusal(
      AccessKind access, FilePath path, FilePath subject, Mount mount) {
    if (!Stat.exists(subject)) {
      return Optional.empty();
    }
    ResolvedPath resolvedPath = ResolvedPath.of(subject);
    FilePath real = resolvedPath.real();
    if (Plan.isProcOrDev(real)
        || !(Stat.is(real, Stat.Kind.FILE) || Stat.is(real, Stat.Kind.FOLDER))) {
      return Optional.empty();
    }
    RuleDecision decision = decide(access, real);
    if (!resolvedPath.links().isEmpty()) {
      decision = throughLinks(access, subject, resolvedPath, decision);
    }
    if (decision.allowed()) {
      return Optional.empty();
    }
    boolean ungranted =
        rules.effectiveRule(real).rule().text().equals(FileRules.UNGRANTED.rule().text());
    boolean ordinary = ungranted || rules.mayRead(real).allowed();
    boolean direct = ordinary && resolvedPath.links().isEmpty() && subject.equals(path);
    Optional<Remedy> folder =
        direct ? forFolder(access, path.parent(), decision) : Optional.empty();
    boolean probe = isProbe(access, path, mount, ordinary);
    return Optional.of(new TracedAccess(access, path, decision, probe, folder));
  }

  private RuleDecision decide(AccessKind access, FilePath real) {
    return access.writes() ? rules.mayWrite(real) : rules.mayRead(real);
  }

  /** A symlink outside is missing inside too, so the remedy must name the path through the link. */
  private RuleDecision throughLinks(
      AccessKind access, FilePath spelled, ResolvedPath resolvedPath, RuleDecision atEnd) {
    boolean grantable =
        (atEnd.allowed() || atEnd.remedy().isPresent()) && !rules.mayRedirect(resolvedPath);
    PolicyKey key = access.writes() ? PolicyKey.WRITE : PolicyKey.READ;
    return new RuleDecision(
        false,
        atEnd.allowed() ? FileRules.UNGRANTED.rule() : atEnd.rule(),
        grantable ? Optional.of(key.remedy(spelled.toString())) : Optional.empty());
  }

  private Optional<Remedy> forFolder(AccessKind access, FilePath folder, RuleDecision forFile) {
    RuleDecision decision = decide(access, folder);
    Mount own = mounts.get(folder);
    boolean tooWide = home.within(folder) || (own != null && !own.kind().showsHost());
    return !tooWide && decision.rule().text().equals(forFile.rule().text())
        ? decision.remedy()
        : Optional.empty();
  }

  /**
   * Whether programs commonly try this path and do without it. "Ordinary" means that no rule hides
   * the path.
   */
  private boolean isProbe(AccessKind access, FilePath path, Mount mount, boolean ordinary) {
    if (mount.kind() == Mount.Kind.PRIVATE) {
      boolean agentsOwn = !mount.path().equals(home);
      return agentsOwn
          || (path.relativeTo(home).startsWith(".")
              && (ordinary || path.name().endsWith("_history")));
    }
    if (mount.kind() == Mount.Kind.TEMPORARY
        && path.relativeTo(mount.path()).startsWith("hsperfdata_")) {
      return true; // every JVM looks there for others
    }
    if (access.writes()) {
      return ordinary && path.names().contains("__pycache__");
    }
    return ordinary && path.withinAny(SYSTEM_SETTINGS);
  }
}
