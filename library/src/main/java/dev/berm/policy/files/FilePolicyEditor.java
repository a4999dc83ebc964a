package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.PatternRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.SettingSource;
import dev.berm.policy.LiveGrant;
import dev.berm.policy.secret.Secret;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;

/**
 * Derives a running sandbox's file rules when grants are given or taken back. It writes nothing.
 *
 * <p>The rules for the grants come from the same code as at launch, with a scan of those paths
 * alone. They are added to the present rules and replace none: the sandbox may have changed the
 * files from which a launch derives its denials and its automatic grants.
 *
 * @param masked what the sandbox cannot see now, by a mask
 * @param hidesPipes see {@link GrantScope}
 */
public record FilePolicyEditor(
    HostEnvironment host,
    Project project,
    MergedSettings settings,
    List<Secret> secrets,
    Capabilities backend,
    FilePolicy present,
    Set<FilePath> masked,
    boolean hidesPipes) {

  /**
   * The new rules.
   *
   * @param links the symbolic links by which the grants were named
   * @param notes lines for the user
   */
  public record Edit(FilePolicy files, GrantScope scope, Set<FilePath> links, List<String> notes) {
    /** The edit that reverts this one. */
    public Edit backTo(FilePolicy earlier) {
      return new Edit(earlier, scope, Set.of(), List.of());
    }
  }

  public Edit allow(List<LiveGrant> grants) {
    FileRulesBuilder builder = presentGrants();
    List<Setting> added = new ArrayList<>();
    List<FilePath> paths = new ArrayList<>();
    Set<FilePath> links = new TreeSet<>();
    List<ResolvedPath> resolved = new ArrayList<>();
    for (LiveGrant grant : grants) {
      ResolvedPath path = resolve(grant);
      FileRule rule = rule(grant);
      // Before anything that would tell whether a hidden path exists.
      requireEffect(grant, present.rules().effectiveRuleWith(path.real(), rule));
      added.add(new Setting(key(rule), grant.value(), rule.rule()));
      resolved.add(path);
      paths.add(path.real());
      path.links().forEach(link -> links.add(link.path()));
    }
    GrantScope scope = new GrantScope(project.root(), paths, hidesPipes);
    FilePolicy scanned = scan(builder, added, scope);
    for (int i = 0; i < grants.size(); i++) {
      FileRule rule = rule(grants.get(i));
      if (!scanned.rules().rulesAt(paths.get(i)).contains(rule)) {
        throw new BermException(grants.get(i) + ": the path is being changed; try again");
      }
      if (!builder.named.getOrDefault(paths.get(i), List.of()).contains(rule)) {
        builder.grant(resolved.get(i), rule);
      }
    }
    FilePolicy files = merge(builder, scanned, scope);
    for (int i = 0; i < grants.size(); i++) {
      requireEffect(grants.get(i), files.rules().effectiveRule(paths.get(i)));
    }
    List<String> notes = new ArrayList<>();
    scanned.warnings().forEach(warning -> notes.add(warning.text()));
    present.warnings().forEach(known -> notes.removeIf(known.text()::equals));
    notes.removeIf(line -> paths.stream().noneMatch(path -> line.contains(path.toString())));
    return new Edit(files, scope, links, notes);
  }

  /**
   * Takes back the user's grants at and beneath each path. A denied write grant is left readable.
   */
  public Edit deny(List<LiveGrant> grants) {
    FileRulesBuilder builder = new FileRulesBuilder(host, project);
    List<FilePath> tops = grants.stream().map(this::named).toList();
    Set<FilePath> changed = new TreeSet<>();
    Set<LiveGrant> used = new HashSet<>();
    for (FilePath path : present.rules().paths()) {
      for (FileRule rule : present.rules().rulesAt(path)) {
        List<FileRule> left = rule.isGrant() ? List.of(rule) : List.of();
        for (int i = 0; i < grants.size(); i++) {
          LiveGrant grant = grants.get(i);
          if (isUsersGrant(rule)
              && path.within(tops.get(i))
              && (!writes(grant) || rule.allowsWrite())) {
            used.add(grant);
            changed.add(path);
            left =
                writes(grant) && !left.isEmpty()
                    ? List.of(new FileRule(FileRule.Effect.READ, grant.rule(false)))
                    : List.of();
          }
        }
        left.forEach(kept -> builder.add(path, kept));
      }
    }
    GrantScope nothing = new GrantScope(project.root(), List.of(), false);
    FilePolicy files = merge(builder, scan(builder, List.of(), nothing), nothing);
    List<String> notes = new ArrayList<>();
    for (int i = 0; i < grants.size(); i++) {
      LiveGrant grant = grants.get(i);
      FilePath top = tops.get(i);
      RuleDecision rest = writes(grant) ? files.rules().mayWrite(top) : files.rules().mayRead(top);
      String access = writes(grant) ? "writable" : "readable";
      if (rest.allowed() && !changed.contains(top)) {
        throw new BermException(
            "%s has no grant of its own to take back, and is %s by this rule: %s; %sstart the run again with %s"
                .formatted(
                    top,
                    access,
                    rest.rule(),
                    files.rules().effectiveRule(top).isFromUser() ? "deny that grant, or " : "",
                    (writes(grant) ? PolicyKey.PROTECT : PolicyKey.HIDE)
                        .remedy(top.toString())
                        .brief()));
      } else if (rest.allowed()) {
        notes.add("%s is still %s, by this rule: %s".formatted(top, access, rest.rule()));
      } else if (!used.contains(grant)) {
        notes.add("%s was not %s, so nothing has changed there".formatted(top, access));
      }
    }
    return new Edit(
        files, new GrantScope(project.root(), List.copyOf(changed), false), Set.of(), notes);
  }

  private static ResolvedPath resolve(LiveGrant grant) {
    return ResolvedPath.of(FilePath.ROOT, grant.value());
  }

  /** A sandbox must not turn a denial aside by putting a link in the place of the grant. */
  private FilePath named(LiveGrant grant) {
    FilePath literal = FilePath.of(grant.value());
    boolean isGranted =
        present.rules().rulesAt(literal).stream().anyMatch(FilePolicyEditor::isUsersGrant);
    return isGranted ? literal : resolve(grant).real();
  }

  private static boolean writes(LiveGrant grant) {
    return grant.kind() == LiveGrant.Kind.WRITE;
  }

  private static FileRule rule(LiveGrant grant) {
    return new FileRule(
        writes(grant) ? FileRule.Effect.WRITE : FileRule.Effect.READ, grant.rule(true));
  }

  private static PolicyKey key(FileRule grant) {
    return grant.allowsWrite() ? PolicyKey.WRITE : PolicyKey.READ;
  }

  private static boolean isUsersGrant(FileRule rule) {
    return rule.isFromUser() && (rule.allowsWrite() || rule.effect() == FileRule.Effect.READ);
  }

  private static void requireEffect(LiveGrant grant, FileRule effective) {
    if (writes(grant) ? !effective.allowsWrite() : effective.hides()) {
      boolean fixed = effective.rule().layer() == SettingSource.MANDATORY;
      throw new BermException(
          "%s is overruled by %s; %s"
              .formatted(
                  grant,
                  effective.rule(),
                  fixed ? "no setting can grant it" : "remove that rule, and start the run again"));
    }
  }

  private FileRulesBuilder presentGrants() {
    FileRulesBuilder builder = new FileRulesBuilder(host, project);
    for (FilePath path : present.rules().paths()) {
      present.rules().rulesAt(path).stream()
          .filter(FileRule::isGrant)
          .forEach(grant -> builder.add(path, grant));
    }
    return builder;
  }

  /** The rules of a launch with the builder's grants by the user, and some more. */
  private FilePolicy scan(FileRulesBuilder grants, List<Setting> added, GrantScope scope) {
    List<Setting> all = new ArrayList<>(settings.all());
    all.removeIf(setting ->
        setting.key() == PolicyKey.DIRECT
            || ((setting.key() == PolicyKey.READ || setting.key() == PolicyKey.WRITE)
                && setting.rule().layer() != SettingSource.PROFILE));
    grants.named.forEach((path, rules) -> {
      for (FileRule rule : rules) {
        if (isUsersGrant(rule) && Stat.exists(path) && ResolvedPath.real(path).equals(path)) {
          all.add(new Setting(key(rule), path.toString(), rule.rule()));
        }
      }
    });
    all.addAll(added);
    return FilePolicy.of(
        new FileRulesBuilder(host, project, Optional.of(scope)),
        settings.with(all),
        secrets,
        backend);
  }

  /** Adds the denials of both policies to a builder that has the grants. */
  private FilePolicy merge(FileRulesBuilder builder, FilePolicy scanned, GrantScope scope) {
    SecretFiles secretFiles = scanned.hidden().secretFiles();
    secretFiles.inherit(present.hidden().secretFiles());
    SecretLocations locations = secretFiles.locations();
    addDenials(
        builder,
        present,
        (path, rule) ->
            SecretFiles.isSecretFileRule(rule)
                && scope.contains(path)
                && locations.isGrantedKeyFolder(path.parent()));
    addDenials(builder, scanned, (path, rule) -> rule.hides() && mayBeSandboxsOwn(path));
    for (FilePath mask : masked) {
      if (scope.paths().stream().anyMatch(path -> path.within(mask))) {
        builder.named.computeIfAbsent(mask, _ -> new ArrayList<>());
      }
    }
    mergePatterns(builder.patterns, List.of(present.rules(), scanned.rules()));
    present.links().forEach(builder.links::putIfAbsent);
    FileRules rules = builder.rules();
    return new FilePolicy(
        rules,
        new HiddenPaths(builder, rules, secretFiles, present.hidden().masksSockets()),
        Collections.unmodifiableMap(builder.links),
        Collections.unmodifiableSet(builder.pinnedLinks),
        present.overlayRoots(),
        present.git().plus(scanned.git()),
        present.tools(),
        present.setup(),
        present.rootFolder(),
        present.warnings(),
        scanned.pendingWrites());
  }

  private static void addDenials(
      FileRulesBuilder builder, FilePolicy source, BiPredicate<FilePath, FileRule> isDropped) {
    for (FilePath path : source.rules().paths()) {
      List<FileRule> here = builder.named.computeIfAbsent(path, _ -> new ArrayList<>());
      for (FileRule rule : source.rules().rulesAt(path)) {
        if (!rule.isGrant() && !here.contains(rule) && !isDropped.test(path, rule)) {
          builder.add(path, rule);
        }
      }
    }
    builder.pinnedLinks.addAll(source.pinnedLinks());
  }

  /** Only the watcher of hidden files knows which files there the sandbox has written itself. */
  private boolean mayBeSandboxsOwn(FilePath path) {
    return present.rules().mayWrite(path).allowed() && !path.withinAny(masked);
  }

  private static void mergePatterns(PatternRules merged, List<FileRules> sources) {
    Set<List<Object>> seen = new HashSet<>();
    for (FileRules source : sources) {
      PatternRules patterns = source.patterns();
      for (PatternRules.Entry entry : patterns.all) {
        if (seen.add(identity(entry.glob(), entry.rule()))) {
          merged.add(entry.glob(), entry.rule());
        }
      }
      addNew(merged.exemptFolders, patterns.exemptFolders);
      addNew(merged.exemptFiles, patterns.exemptFiles);
      addNew(merged.generated, patterns.generated);
    }
  }

  private static void addNew(List<Glob> merged, List<Glob> globs) {
    Set<List<Object>> seen = new HashSet<>();
    merged.forEach(glob -> seen.add(identity(glob, "")));
    globs.stream().filter(glob -> seen.add(identity(glob, ""))).forEach(merged::add);
  }

  private static List<Object> identity(Glob glob, Object rule) {
    return List.of(glob.base(), glob.startsAtAnyDepth(), glob.tail(), rule);
  }
}
