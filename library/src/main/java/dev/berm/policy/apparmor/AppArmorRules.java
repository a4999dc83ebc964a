package dev.berm.policy.apparmor;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.filter.CredentialFilter;
import dev.berm.git.format.GitConfig;
import dev.berm.os.Sha256;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.SecretPatterns;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** A policy's file rules as an AppArmor profile, which starts with all that differs from them. */
public final class AppArmorRules {
  /** A sandbox gets files of Berm's in the place of these. */
  private static final List<String> NAME_SERVICE =
      List.of("passwd", "group", "hosts", "resolv.conf", "nsswitch.conf");

  private final FilePolicy files;
  private final MergedSettings settings;

  /** Readable in place of a sandbox's copies. */
  private final Set<FilePath> originals = new TreeSet<>();

  /** Hidden, since a sandbox gets these without their credentials. */
  private final Set<FilePath> withheld = new TreeSet<>();

  private AppArmorRules(HostEnvironment host, EffectivePolicy policy) {
    this.files = policy.files();
    this.settings = policy.settings();
    withheld.addAll(files.git().redacted());
    withheld.addAll(files.substitutes().keySet());
    NAME_SERVICE.forEach(name -> addOriginal(FilePath.of("/etc").child(name)));
    GitConfig git = GitConfig.global(host, _ -> true);
    for (FilePath file : git.files()) {
      if (CredentialFilter.redactConfig(OsText.ofFile(file), Set.of()).isPresent()) {
        withheld.add(ResolvedPath.real(file));
      } else {
        addOriginal(file);
      }
    }
    addOriginal(git.excludesFile());
    addOriginal(
        git.get("core.attributesfile")
            .map(value -> git.path(host.home(), value))
            .orElse(GitConfig.usersFolder(host).child("attributes")));
  }

  public static List<String> of(HostEnvironment host, FilePath project, EffectivePolicy policy) {
    Setting root = policy.settings().last(PolicyKey.ROOTFS).orElse(null);
    if (root != null) {
      throw root.fault("an AppArmor profile cannot change the root folder; leave this out");
    }
    return new AppArmorRules(host, policy).lines(project);
  }

  private void addOriginal(FilePath file) {
    ResolvedPath resolved = ResolvedPath.of(file);
    if (Stat.is(resolved.real(), Stat.Kind.FILE)
        && files.rules().effectiveRule(resolved.real()).equals(FileRules.UNGRANTED)
        && !files.rules().mayRedirect(resolved)) {
      originals.add(resolved.real());
    }
  }

  private List<String> lines(FilePath project) {
    String name = "berm-rules-" + Sha256.hex(OsText.encode(project.toString())).substring(0, 8);
    SecretPatterns secrets = new SecretPatterns(files);
    List<String> lines = new ArrayList<>();
    for (String line :
        DataFile.text(AppArmorRules.class, "profile.txt").orElseThrow().lines().toList()) {
      switch (line) {
        case "%PROJECT" -> lines.addAll(listed(List.of(project)));
        case "%KEYS" -> lines.addAll(listed(otherKeys()));
        case "%ORIGINALS" -> lines.addAll(listed(originals));
        case "%OMITTED" -> lines.addAll(listed(secrets.omitted()));
        case "%WITHHELD" -> lines.addAll(listed(withheld));
        case "%VARIABLES" -> lines.add(PathPattern.preamble());
        case "%RULES" ->
            new PathRules(rules(), files.pinnedLinks(), secrets)
                .lines()
                .forEach(rule -> lines.add(rule.isEmpty() ? "" : "  " + rule));
        default ->
            lines.add(
                line.replace("%NAME", name).replace("%DEPTH", "" + PathPattern.SKIPPING_DEPTH));
      }
    }
    // A line feed in a path or a rule's text would end its comment.
    return lines.stream().map(TerminalEscaper::escape).toList();
  }

  private static List<String> listed(Collection<?> items) {
    return items.isEmpty()
        ? List.of("#       (none)")
        : items.stream().map(item -> "#       " + item).toList();
  }

  /** Without their values, which may be secrets. */
  private List<String> otherKeys() {
    Set<PolicyKey> keys = EnumSet.noneOf(PolicyKey.class);
    settings.all().forEach(setting -> keys.add(setting.key()));
    keys.removeAll(
        EnumSet.of(
            PolicyKey.PROFILES,
            PolicyKey.READ,
            PolicyKey.WRITE,
            PolicyKey.HIDE,
            PolicyKey.PROTECT));
    return keys.stream().map(PolicyKey::path).toList();
  }

  private FileRules rules() {
    NavigableMap<FilePath, List<FileRule>> named = new TreeMap<>();
    files
        .rules()
        .paths()
        .forEach(path -> named.put(path, new ArrayList<>(files.rules().rulesAt(path))));
    FileRule read =
        new FileRule(
            FileRule.Effect.READ, RuleSource.builtIn("read in place of a sandbox's copies"));
    FileRule hide =
        new FileRule(
            FileRule.Effect.HIDE, RuleSource.mandatory("files with credentials are hidden"));
    originals.forEach(file -> named.computeIfAbsent(file, _ -> new ArrayList<>()).add(read));
    withheld.forEach(file -> named.computeIfAbsent(file, _ -> new ArrayList<>()).add(hide));
    return new FileRules(named, files.rules().patterns(), PolicyKey::remedyFor);
  }
}
