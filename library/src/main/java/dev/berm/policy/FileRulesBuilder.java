package dev.berm.policy;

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
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;

/** File rules while they are being gathered, with what the gathering noticed. */
final class FileRulesBuilder {
  final HostEnvironment host;
  final Project project;
  final NavigableMap<FilePath, List<FileRule>> named = new TreeMap<>();
  final PatternRules patterns = new PatternRules();
  final Map<FilePath, String> links = new TreeMap<>();
  final Set<FilePath> pinnedLinks = new TreeSet<>();

  final List<FilePath> granted = new ArrayList<>();

  /** What the links in folders of keys lead to. */
  final List<FilePath> linkedKeys = new ArrayList<>();

  /** The grants of the system's own files. */
  final List<FilePath> system = new ArrayList<>();

  final List<String> warnings = new ArrayList<>();

  /** Writes that a run needs, and that a mere question about the rules must not make. */
  final Queue<Runnable> pendingWrites = new ConcurrentLinkedQueue<>();

  private final List<FilePath> writable = new ArrayList<>();

  /** By effect. */
  private final Map<FileRule.Effect, Set<FilePath>> usersPaths = new HashMap<>();

  FileRulesBuilder(HostEnvironment host, Project project) {
    this.host = host;
    this.project = project;
  }

  /** The rules so far. They remember their answers, so ask anew after adding one. */
  FileRules rules() {
    return new FileRules(named, patterns, PolicyKey::remedyFor);
  }

  /** Follows a path from a table, which is absolute or starts with "~/". */
  ResolvedPath resolve(String path) {
    return ResolvedPath.of(host.home(), path.startsWith("~/") ? path.substring(2) : path);
  }

  void add(FilePath real, FileRule rule) {
    named.computeIfAbsent(real, _ -> new ArrayList<>()).add(rule);
    if (rule.effect() == FileRule.Effect.WRITE) {
      writable.add(real);
    }
    if (rule.isGrant()) {
      granted.add(real);
    }
    if (rule.isUsers()) {
      usersPaths.computeIfAbsent(rule.effect(), _ -> new TreeSet<>()).add(real);
    }
  }

  /** Grants where a path leads, and keeps its links so that the same spelling works inside. */
  void grant(ResolvedPath trail, FileRule rule) {
    add(trail.real(), rule);
    for (ResolvedPath.Link link : trail.links()) {
      links.put(link.path(), link.target());
    }
  }

  /** Grants a path that nobody named, if it exists and no sandbox could have redirected it. */
  boolean grantIfSafe(ResolvedPath trail, FileRule.Effect effect, RuleSource rule) {
    boolean safe = Stat.exists(trail.real()) && writableLink(trail).isEmpty();
    if (safe) {
      grant(trail, new FileRule(effect, rule));
    }
    return safe;
  }

  /** Denies where a path leads, and holds its links in place so that it keeps leading there. */
  void deny(ResolvedPath trail, FileRule rule) {
    add(trail.real(), rule);
    for (ResolvedPath.Link link : trail.links()) {
      pinnedLinks.add(link.path());
    }
  }

  void protect(FilePath path, RuleSource rule) {
    deny(ResolvedPath.of(path), new FileRule(FileRule.Effect.PROTECT, rule));
  }

  /** Protects where a path leads, whether or not it exists. */
  void protect(ResolvedPath trail, RuleSource rule) {
    deny(trail, new FileRule(FileRule.Effect.PROTECT, rule));
  }

  /** Hides a folder in which Berm cannot see what needs hiding or protecting. */
  void hideUnreadable(FilePath folder) {
    FilePath closed = Stat.nearestExisting(folder);
    if (!named.getOrDefault(closed, List.of()).contains(FileRule.UNREADABLE_FOLDER)) {
      if (rules().mayWrite(closed).allowed()
          && Stat.of(closed).filter(stat -> stat.owner() == CurrentProcess.uid()).isPresent()) {
        warnings.add(
            closed
                + " is closed to you, so it is hidden; open it with: chmod u+rwx "
                + TerminalEscaper.shellWord(closed.toString()));
      }
      add(closed, FileRule.UNREADABLE_FOLDER);
    }
  }

  /** Behind a closed folder a path only seems absent, and so would get no mount. */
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

  /** A link on the way that the sandbox could have made. */
  Optional<ResolvedPath.Link> writableLink(ResolvedPath trail) {
    for (ResolvedPath.Link link : trail.links()) {
      if (isInWritableGrant(link.path())) {
        return Optional.of(link);
      }
    }
    return Optional.empty();
  }

  List<FilePath> writableGrants() {
    return List.copyOf(writable);
  }

  boolean isInWritableGrant(FilePath path) {
    return path.withinAny(writable);
  }

  /** Whether a profile or the user grants this very path. */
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
}
