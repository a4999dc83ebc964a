package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.GlobIndex;
import dev.berm.core.rules.PatternRules;
import dev.berm.core.rules.SettingSource;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Where a file that must be hidden, or that the user protects, could appear after the launch. */
public final class HiddenPaths {
  private final FileRules rules;
  private final SecretFiles secretFiles;
  private final List<FilePath> granted;
  private final List<Glob> globs = new ArrayList<>();
  private final NavigableSet<FilePath> named = new TreeSet<>();
  private final Set<String> names = new HashSet<>();
  private final GlobIndex<FileRule> prefilter = new GlobIndex<>();
  private final boolean masksSockets;
  private boolean beyondDefaults;

  HiddenPaths(
      FileRulesBuilder builder, FileRules rules, SecretFiles secretFiles, boolean masksSockets) {
    this.masksSockets = masksSockets;
    this.rules = rules;
    this.secretFiles = secretFiles;
    this.granted = List.copyOf(builder.granted);

    for (PatternRules.Entry denial : rules.patterns().all) {
      if (denial.rule().hides() || isUsersProtect(denial.rule())) {
        globs.add(denial.glob());
        prefilter.add(denial.glob(), denial.rule());
        beyondDefaults |= denial.rule().hides();
      }
    }
    for (FilePath path : rules.pathsInGrants()) {
      FileRule rule = rules.effectiveRule(path);
      if (rule.hides() || isUsersProtect(rule)) {
        named.add(path);
        names.add(path.name());
        beyondDefaults |=
            rule.hides()
                && !SecretFiles.isSecretFileRule(rule)
                && path.within(builder.project.root());
      }
    }
  }

  private static boolean isUsersProtect(FileRule rule) {
    return rule.effect() == FileRule.Effect.PROTECT && rule.isFromUser();
  }

  /** Whether outside sockets need masks, because the kernel has no rule for connect(2) to them. */
  public boolean masksSockets() {
    return masksSockets;
  }

  public SecretFiles secretFiles() {
    return secretFiles;
  }

  /** Whether a file that git tracks could be hidden. */
  public boolean mayIncludeTrackedFiles() {
    return beyondDefaults;
  }

  /** The rule that hides a path. For a secret file, only its name and folder are considered. */
  public Optional<FileRule> hiding(FilePath path) {
    FileRule rule = rules.effectiveRule(path);
    Optional<FileRule> byName = rule.hides() ? Optional.empty() : secretFiles.ruleAt(path);
    if (byName.isPresent()) {
      rule = rules.effectiveRuleWith(path, byName.get());
    }
    return Optional.of(rule).filter(it -> it.hides() && !it.equals(FileRules.UNGRANTED));
  }

  /** Whether adding a built-in denial would hide a path, which a grant of that path prevents. */
  public boolean wouldHide(FilePath path, FileRule rule) {
    return !rules.effectiveRule(path).hides() && rules.effectiveRuleWith(path, rule).hides();
  }

  public boolean isProtectedByUser(FilePath path) {
    return isUsersProtect(rules.effectiveRule(path));
  }

  /** The paths that a rule names or matched at launch, whether or not they exist. */
  public Set<FilePath> named() {
    return Set.copyOf(named);
  }

  /** A quick test that nearly every name fails. */
  public boolean mayMatch(String name) {
    return names.contains(name) || prefilter.mayMatch(name) || SecretNames.TABLE.mayMatch(name);
  }

  /** Whether any name in a folder may be hidden. */
  public boolean mayMatchAllIn(FilePath folder) {
    return secretFiles.locations().holdsOnlySecrets(folder);
  }

  /** The grants at which a search for these paths starts. */
  public List<FilePath> roots() {
    return FilePath.outermost(granted).stream().filter(this::mayLieBeneath).toList();
  }

  public boolean mayLieBeneath(FilePath folder) {
    if (FolderWalk.isKernelFileSystem(folder)) {
      return false;
    }
    for (Glob glob : globs) {
      if (glob.base().within(folder) || glob.mayMatchBeneath(folder)) {
        return true;
      }
    }
    FilePath next = named.higher(folder);
    return (next != null && next.within(folder)) || secretFiles.locations().mayLieBeneath(folder);
  }

  /** Whether something in a hidden folder is granted all the same. */
  public boolean hasGrantBeneath(FilePath folder) {
    return granted.stream().anyMatch(grant -> grant.within(folder) && !grant.equals(folder));
  }

  /** Berm's own folders, credentials and the files of secrets, which programs find by path. */
  public List<FilePath> fixedWithin(FilePath folder) {
    List<FilePath> fixed = new ArrayList<>();
    for (FilePath path : named) {
      if (path.within(folder)
          && !Stat.is(path, Stat.Kind.SOCKET)
          && rules.denialsOver(path).stream().anyMatch(HiddenPaths::isFoundByPath)) {
        fixed.add(path);
      }
    }
    return fixed;
  }

  static boolean isFoundByPath(FileRule rule) {
    return rule.hides()
        && (rule.rule().layer() == SettingSource.MANDATORY
            || rule.equals(DefaultFileRules.CREDENTIAL));
  }
}
