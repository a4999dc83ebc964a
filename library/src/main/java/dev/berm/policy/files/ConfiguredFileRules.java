package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.Warning;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;

/** The file rules that profiles, policy files and flags configure. */
record ConfiguredFileRules(FileRulesBuilder builder, MergedSettings settings, boolean sharesShm) {

  void addWriteGrants() {
    requireSafeToWrite(
        builder.project.root(), problem -> new BermException("the project " + problem));
    // Links are checked last, since any of the write grants may let a sandbox replace one.
    List<Setting> writes = settings.all(PolicyKey.WRITE);
    writes.forEach(setting -> grant(setting, FileRule.Effect.WRITE));
    writes.forEach(this::requireNoWritableLink);
  }

  void addAll() {
    addWriteGrants();
    for (Setting setting : settings.all(PolicyKey.READ)) {
      if (setting.rule().layer() == SettingSource.PROFILE) {
        builder.grantIfSafe(resolve(setting), FileRule.Effect.READ, setting.rule());
      } else {
        requireNoWritableLink(setting);
        grant(setting, FileRule.Effect.READ);
      }
    }
    for (Setting setting : settings.all(PolicyKey.CACHE)) {
      ResolvedPath resolved = resolve(setting);
      if (builder.host.home().within(resolved.real())
          || resolved.real().withinAny(FileRules.KERNEL_FOLDERS)
          || Stat.is(resolved.real(), Stat.Kind.FILE)) {
        throw setting.fault(resolved.real() + " cannot be a cache; name one tool's own folder");
      }
      builder.grantIfSafe(resolved, FileRule.Effect.CACHE, setting.rule());
    }
    settings.all(PolicyKey.HIDE).forEach(setting -> deny(setting, FileRule.Effect.HIDE));
    settings.all(PolicyKey.PROTECT).forEach(setting -> deny(setting, FileRule.Effect.PROTECT));
  }

  /** The grants by an agent's own options that would lift a denial, each with a warning. */
  Map<Setting, String> agentsGrantsOfDeniedPaths() {
    Map<Setting, String> found = new LinkedHashMap<>();
    for (Setting setting : settings.all()) {
      if (setting.fields().containsKey(Setting.OF_AGENT)) {
        FilePath path = resolve(setting).real();
        List<FileRule> denials = builder.rules().denialsOver(path);
        if (!denials.isEmpty()) {
          found.put(
              setting,
              "%s grants nothing: %s; only Berm's own --read or --write can open that"
                  .formatted(setting.rule().text(), denials.getFirst().rule()));
        }
      }
    }
    return found;
  }

  /** The paths that are written in place even under review. Naming one grants nothing. */
  List<FilePath> direct() {
    List<FilePath> paths = new ArrayList<>();
    for (Setting setting : settings.all(PolicyKey.DIRECT)) {
      requireNoWritableLink(setting);
      FilePath path = resolve(setting).real();
      if (Stat.exists(path) && builder.isInWritableGrant(path)) {
        paths.add(path);
      } else if (isFlag(setting) || Stat.exists(path) || Glob.isPattern(setting.value())) {
        throw setting.fault(
            path
                + " must exist and be writable; name it without a wildcard, and grant it with --write if it is outside the project");
      } else {
        builder.warn(
            setting.rule().source() + ": " + path + " does not exist, so it is not direct");
      }
    }
    return List.copyOf(paths);
  }

  Optional<RootFolder> rootFolder() {
    Setting setting = settings.last(PolicyKey.ROOTFS).orElse(null);
    return setting == null
        ? Optional.empty()
        : Optional.of(RootFolder.of(builder, setting, resolve(setting)));
  }

  private void grant(Setting setting, FileRule.Effect effect) {
    ResolvedPath resolved = resolve(setting);
    FilePath path = resolved.real();
    if (effect == FileRule.Effect.WRITE) {
      requireSafeToWrite(path, setting::fault);
    }
    if (path.withinAny(FileRules.KERNEL_FOLDERS)
        && !(sharesShm && path.toString().equals("/dev/shm"))) {
      throw setting.fault(
          path
              + " cannot be granted, because the sandbox has its own /dev and /proc; remove the rule");
    }
    if (Stat.is(path, Stat.Kind.SOCKET)) {
      throw setting.fault(
          path + " is a socket, which no rule for files opens; grant it with --socket");
    }
    if (Stat.exists(path)) {
      builder.grant(resolved, new FileRule(effect, setting.rule()));
    } else if (Glob.isPattern(setting.value())) {
      throw setting.fault(
          "a grant takes no wildcard; name the folder or file in place of \"%s\""
              .formatted(setting.value()));
    } else if (isFlag(setting)) {
      throw setting.fault(path + " does not exist; create it first, or correct the path");
    } else {
      builder.warn(setting.rule().source() + ": " + path + " does not exist, so it is not granted");
    }
  }

  private static void requireSafeToWrite(FilePath path, Function<String, BermException> fault) {
    if (!FileRules.isSafeToWrite(path)) {
      throw fault.apply(
          path
              + " cannot be writable, because Berm and the system run from there; name a folder of your own");
    }
  }

  private void requireNoWritableLink(Setting setting) {
    ResolvedPath resolved = resolve(setting);
    Optional<ResolvedPath.Link> link = builder.writableLink(resolved);
    if (link.isPresent() && Stat.exists(resolved.real())) {
      throw setting.fault(
          "%s is a link that a sandbox could have changed; if you mean %s, name that path"
              .formatted(link.get().path(), resolved.real()));
    }
  }

  private void deny(Setting setting, FileRule.Effect effect) {
    FileRule rule = new FileRule(effect, setting.rule());
    String text = expand(setting);
    while (text.length() > 1 && (text.endsWith("/") || text.endsWith("/**"))) {
      text = text.substring(0, Math.max(1, text.lastIndexOf('/')));
    }
    // Also as a plain path: app/[id] is a real folder's name as often as it is a pattern.
    ResolvedPath literal = resolve(setting, text);
    boolean absent = !Stat.exists(literal.real());
    if (absent && (text.startsWith("!") || (text.contains("{") && text.contains(",")))) {
      throw setting.fault(
          "\"%s\" uses ! or {a,b}, which patterns do not have; write one pattern for each name"
              .formatted(text));
    }
    if (absent && (text.contains("\\") || !text.equals(text.strip()))) {
      throw setting.fault(
          "\"%s\" has a backslash or a space at one end, and names no file; write / between folders, or ? for an odd character"
              .formatted(text));
    }
    if (literal.real().withinAny(FileRules.KERNEL_FOLDERS)) {
      throw setting.fault(
          "the sandbox has its own /dev and /proc, which take no rules; remove this one");
    }
    builder.deny(literal, rule);
    denyInWorkTree(setting, effect, literal.real());
    if (text.chars().anyMatch(c -> c > 127)) {
      // NFC and NFD look the same, and editors differ in which they save.
      for (Normalizer.Form form : List.of(Normalizer.Form.NFC, Normalizer.Form.NFD)) {
        builder.deny(resolve(setting, Normalizer.normalize(text, form)), rule);
      }
    }
    if (Glob.isPattern(text)) {
      String pattern = text;
      setting.as(_ -> globs(setting, pattern)).forEach(glob -> builder.patterns.add(glob, rule));
    } else if (absent && effect != FileRule.Effect.PROTECT && isFlag(setting)) {
      warnOfNoEffect(
          setting,
          ": " + literal.real() + " does not exist; check the path if you meant a file that does");
    }
  }

  /**
   * A denial that names a file in the user's checkout also holds for its copy in Berm's work tree.
   */
  private void denyInWorkTree(Setting setting, FileRule.Effect effect, FilePath named) {
    FilePath checkout = builder.project.checkout();
    if (builder.project.workTreeName().isPresent()
        && named.parent().within(checkout)
        && !named.within(checkout.child(".git"))
        && !builder.project.root().within(checkout)) {
      String copy = named.moved(checkout, builder.project.root()).toString();
      deny(new Setting(setting.key(), copy, setting.rule()), effect);
    }
  }

  private List<Glob> globs(Setting setting, String text) {
    if (text.contains("/") && !text.startsWith("**/")) {
      int cut = text.lastIndexOf('/', Glob.firstWildcard(text)) + 1;
      return List.of(
          new Glob(resolve(setting, text.substring(0, cut)).real(), text.substring(cut)));
    }
    Set<FilePath> bases = new TreeSet<>(List.of(builder.project.root()));
    bases.addAll(builder.usersPaths(FileRule.Effect.READ));
    bases.addAll(builder.usersPaths(FileRule.Effect.WRITE));
    return bases.stream().map(base -> new Glob(base, "**/" + text)).toList();
  }

  private String expand(Setting setting) {
    String text = setting.value();
    if (text.isEmpty()) {
      throw setting.fault("the path is empty; name a file or folder");
    }
    for (String home : List.of("~", "$HOME", "${HOME}")) {
      if (text.equals(home) || text.startsWith(home + "/")) {
        return builder.host.namedHome() + text.substring(home.length());
      }
    }
    if ((text.startsWith("$") || text.startsWith("~"))
        && !Stat.exists(resolve(setting, text).real())) {
      throw setting.fault(
          "only ~ and $HOME are expanded; write \"%s\" as a full path, or start it with ./"
              .formatted(text));
    }
    return text;
  }

  private ResolvedPath resolve(Setting setting) {
    return resolve(setting, expand(setting));
  }

  /**
   * A flag's path counts from the current folder, and a file's from the project. In one of Berm's
   * work trees, one that leads out of it or into .git was written for the user's checkout.
   */
  private ResolvedPath resolve(Setting setting, String path) {
    FilePath root = builder.project.root();
    FilePath base = isFlag(setting) ? builder.host.folder() : root;
    if (builder.project.workTreeName().isPresent()
        && (!base.resolve(path).within(root) || base.resolve(path).within(root.child(".git")))) {
      base = base.moved(root, builder.project.policyFolder());
    }
    return ResolvedPath.of(base, path);
  }

  private void warnOfNoEffect(Setting setting, String problem) {
    boolean ownFlag = isFlag(setting) && !setting.fields().containsKey(Setting.OF_AGENT);
    Warning.Kind kind = ownFlag ? Warning.Kind.EACH_RUN : Warning.Kind.ONCE;
    builder.warnings.add(new Warning(kind, setting.rule().text() + problem));
  }

  private static boolean isFlag(Setting setting) {
    return setting.rule().layer() == SettingSource.FLAG;
  }

  /** Throws if the project is hidden, and warns of flags that a denial overrules. */
  void requireEffect() {
    FileRules rules = builder.rules();
    FilePath root = builder.project.root();
    RuleDecision reading = rules.mayRead(root);
    if (!reading.allowed() && !builder.project.isHosted()) {
      String grant =
          reading
              .remedy()
              .map(it -> ", or pass --write " + TerminalEscaper.shellWord(it.value()))
              .orElse("");
      throw new BermException(
          "the project %s is hidden by %s; work in another folder%s"
              .formatted(root, reading.rule(), grant));
    }
    RuleDecision writing = rules.mayWrite(root);
    if (reading.allowed()
        && !writing.allowed()
        && writing.rule().layer() == SettingSource.BUILT_IN) {
      String advice = writing.remedy().map(it -> "; to change it, pass " + it.brief()).orElse("");
      builder.warn("the project is read-only: " + writing.rule() + advice);
    }
    for (Setting setting : settings.all()) {
      if (isFlag(setting)
          && (setting.key() == PolicyKey.READ || setting.key() == PolicyKey.WRITE)) {
        FilePath path = resolve(setting).real();
        RuleDecision decision =
            setting.key() == PolicyKey.READ ? rules.mayRead(path) : rules.mayWrite(path);
        if (!decision.allowed()) {
          warnOfNoEffect(setting, " is overruled by " + decision.rule());
        }
      }
    }
  }
}
