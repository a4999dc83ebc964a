package dev.berm.policy.files;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.PatternRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.Warning;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Collects the file rules, with the links and warnings that come up meanwhile. */
final class FileRulesBuilder {
  final HostEnvironment host;
  final Project project;
  final NavigableMap<FilePath, List<FileRule>> named = new TreeMap<>();
  final PatternRules patterns = new PatternRules();
  final Map<FilePath, String> links = new TreeMap<>();
  final Set<FilePath> pinnedLinks = new TreeSet<>();

  final List<FilePath> granted = new ArrayList<>();

  /** The targets of the symbolic links in folders such as ~/.ssh. */
  final List<FilePath> linkedKeys = new ArrayList<>();

  /** The user's files of tools' settings, which a grant shows only without their secrets. */
  final Set<FilePath> settingsFiles = new TreeSet<>();

  /** The links among the user's settings and their targets, which every run protects. */
  final Set<FilePath> linkedSettings = new HashSet<>();

  /** The grants of the system's own files. */
  final List<FilePath> system = new ArrayList<>();

  /** If so, this machine's system and tools get their denials, but no grant. */
  boolean hasRootFolder;

  final List<Warning> warnings = new ArrayList<>();

  /** Writes that a run needs, and that a mere question about the rules must not make. */
  final Queue<Runnable> pendingWrites = new ConcurrentLinkedQueue<>();

  private final List<FilePath> writable = new ArrayList<>();

  private final Map<FileRule.Effect, Set<FilePath>> usersPaths = new HashMap<>();

  /** For a running sandbox, where to scan. At launch, all grants are scanned. */
  final Optional<GrantScope> scope;

  FileRulesBuilder(HostEnvironment host, Project project) {
    this(host, project, Optional.empty());
  }

  FileRulesBuilder(HostEnvironment host, Project project, Optional<GrantScope> scope) {
    this.scope = scope;
    this.host = host;
    this.project = project;
  }

  /** The rules so far. They cache their answers, so call this again after adding one. */
  FileRules rules() {
    return new FileRules(named, patterns, PolicyKey::remedyFor);
  }

  /** Resolves a path from a data file, which is absolute or starts with "~/". */
  ResolvedPath resolve(String path) {
    return ResolvedPath.of(host.home(), path.startsWith("~/") ? path.substring(2) : path);
  }

  private boolean isReplacedByRootFolder(FilePath real, FileRule rule) {
    return hasRootFolder
        && List.of(DefaultFileRules.SYSTEM, PathToolGrants.READABLE, FileRule.INSTALLATION)
            .contains(rule)
        && !real.within(FilePath.of("/sys"));
  }

  void add(FilePath real, FileRule rule) {
    if (isReplacedByRootFolder(real, rule)) {
      return;
    }
    named.computeIfAbsent(real, _ -> new ArrayList<>()).add(rule);
    if (rule.effect() == FileRule.Effect.WRITE) {
      writable.add(real);
    }
    if (rule.isGrant()) {
      granted.add(real);
    }
    if (rule.isFromUser()) {
      usersPaths.computeIfAbsent(rule.effect(), _ -> new TreeSet<>()).add(real);
    }
  }

  void grant(ResolvedPath resolved, FileRule rule) {
    if (!isReplacedByRootFolder(resolved.real(), rule)) {
      add(resolved.real(), rule);
      recreateLinks(resolved);
    }
  }

  /** Makes the path work inside as it is written, through the same symbolic links. */
  void recreateLinks(ResolvedPath resolved) {
    for (ResolvedPath.Link link : resolved.links()) {
      links.put(link.path(), link.target());
    }
  }

  /**
   * For an automatic grant: only if the path exists and passes no link that a sandbox can write.
   */
  boolean grantIfSafe(ResolvedPath resolved, FileRule.Effect effect, RuleSource rule) {
    boolean safe = Stat.exists(resolved.real()) && writableLink(resolved).isEmpty();
    if (safe) {
      grant(resolved, new FileRule(effect, rule));
    }
    return safe;
  }

  /** Whether a path, or a folder above it, is one of the links that the sandbox gets. */
  boolean isBehindLink(FilePath path) {
    return path.withinAny(links.keySet());
  }

  void deny(ResolvedPath resolved, FileRule rule) {
    add(resolved.real(), rule);
    pinLinks(resolved);
  }

  /** Keeps the sandbox from redirecting the symbolic links of a path. */
  void pinLinks(ResolvedPath resolved) {
    for (ResolvedPath.Link link : resolved.links()) {
      pinnedLinks.add(link.path());
    }
  }

  void protect(FilePath path, RuleSource rule) {
    protect(ResolvedPath.of(path), rule);
  }

  /** Protects the real path, whether or not it exists. */
  void protect(ResolvedPath resolved, RuleSource rule) {
    deny(resolved, new FileRule(FileRule.Effect.PROTECT, rule));
  }

  /** Hides a folder that Berm cannot search for files to hide or protect. */
  void hideUnreadable(FilePath folder) {
    FilePath closed = Stat.nearestExisting(folder);
    if (!named.getOrDefault(closed, List.of()).contains(FileRule.UNREADABLE_FOLDER)) {
      if (rules().mayWrite(closed).allowed()
          && Stat.of(closed).filter(stat -> stat.owner() == CurrentProcess.uid()).isPresent()) {
        warn(
            closed
                + " is closed to you, so it is hidden; open it with: chmod u+rwx "
                + TerminalEscaper.shellWord(closed.toString()));
      }
      add(closed, FileRule.UNREADABLE_FOLDER);
    }
  }

  /** Beneath a folder without the execute bit, stat(2) fails and a denial would get no mount. */
  void hideUnreadableParents() {
    Set<FilePath> folders = new TreeSet<>();
    for (FilePath path : named.keySet()) {
      FilePath folder = path.parent();
      while (isInWritableGrant(folder) && folders.add(folder)) {
        folder = folder.parent();
      }
    }
    folders.stream().filter(NoFollowDirs::isUnsearchable).forEach(this::hideUnreadable);
  }

  /** The first symbolic link of a path that lies in a write grant. */
  Optional<ResolvedPath.Link> writableLink(ResolvedPath resolved) {
    for (ResolvedPath.Link link : resolved.links()) {
      if (isInWritableGrant(link.path())) {
        return Optional.of(link);
      }
    }
    return Optional.empty();
  }

  /** Whether a sandbox could change what a path leads to, or a link on the way. */
  boolean isChangeable(ResolvedPath resolved) {
    return isInWritableGrant(resolved.real()) || writableLink(resolved).isPresent();
  }

  List<FilePath> writableGrants() {
    return List.copyOf(writable);
  }

  boolean isInWritableGrant(FilePath path) {
    return path.withinAny(writable);
  }

  /** Whether a profile or the user grants exactly this path. */
  boolean isGrantedByName(FilePath path) {
    for (FileRule rule : named.getOrDefault(path, List.of())) {
      if (rule.overrides(DefaultFileRules.CREDENTIAL)) {
        return true;
      }
    }
    return false;
  }

  /** The paths to which the user's own rules give an effect. */
  List<FilePath> usersPaths(FileRule.Effect effect) {
    return new ArrayList<>(usersPaths.getOrDefault(effect, Set.of()));
  }

  void warn(String text) {
    warnings.add(new Warning(Warning.Kind.ONCE, text));
  }
}
