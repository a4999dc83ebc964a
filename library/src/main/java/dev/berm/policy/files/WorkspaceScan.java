package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.GlobIndex;
import dev.berm.core.rules.PatternRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.NoFollowDirs;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** The launch's scan of the grants: finds what the globs match, repositories and secret files. */
final class WorkspaceScan implements FolderWalk.Visitor {
  private final FileRulesBuilder builder;
  private final SecretLocations locations;
  private final boolean maskSockets;

  /** What to do with each find of a glob. */
  private final GlobIndex<Consumer<FilePath>> searches = new GlobIndex<>();

  /** The globs that decide which folders are entered. */
  private final List<Glob> reach = new ArrayList<>();

  /** The default patterns of several parts, whose folders may be links. */
  private final List<PatternRules.Entry> nested = new ArrayList<>();

  private final Set<String> leadingNames = new HashSet<>();
  private final Set<FilePath> visited = new HashSet<>();

  final Set<FilePath> workTrees = new TreeSet<>();
  final Set<FilePath> bareFolders = new TreeSet<>();
  final Set<FilePath> secretFiles = new TreeSet<>();

  /** Every work tree and bare repository that may hold a credential, protected or not. */
  final Set<FilePath> repositoryTops = new TreeSet<>();

  private WorkspaceScan(FileRulesBuilder builder, SecretLocations locations, boolean maskSockets) {
    this.locations = locations;
    this.builder = builder;
    this.maskSockets = maskSockets;
  }

  static WorkspaceScan of(
      FileRulesBuilder builder, SecretLocations locations, boolean maskSockets) {
    WorkspaceScan scan = new WorkspaceScan(builder, locations, maskSockets);
    BuildCaches caches = new BuildCaches(builder);
    builder.patterns.distinct.forEach(scan::reachFor);
    scan.reach.addAll(builder.patterns.exemptFolders);
    for (FilePath root : DefaultFileRules.workRoots(builder)) {
      scan.search(
          DefaultFileRules.anywhereIn(root, ".git"), path -> scan.workTrees.add(path.parent()));

      for (String name : caches.buildFiles()) {
        scan.search(DefaultFileRules.anywhereIn(root, name), path -> caches.note(path));
      }
    }
    for (FilePath grant : DefaultFileRules.grantTops(builder)) {
      scan.search(new Glob(grant, ".git"), _ -> scan.workTrees.add(grant));
    }
    scan.walk();
    caches.grant();
    scan.walk(); // the user's patterns may reach into a cache
    if (maskSockets) {
      // The walk does not enter every grant.
      HostSockets.located().forEach(socket -> builder.add(socket, HostSockets.RULE));
    }
    return scan;
  }

  private void search(Glob glob, Consumer<FilePath> found) {
    searches.add(glob, found);
    reach.add(glob);
  }

  private void reachFor(PatternRules.Entry denial) {
    Glob glob = denial.glob();
    boolean isDefault = denial.rule().isDefaultProtection();
    // The default patterns enter the same folders as the search for .git.
    if (!isDefault || !glob.startsAtAnyDepth()) {
      reach.add(glob);
    }
    if (isDefault && !glob.isOneName()) {
      leadingNames.addAll(glob.leadingParts());
      nested.add(denial);
    }
  }

  /** Where a glob's base and a grant overlap. */
  private Set<FilePath> starts() {
    Set<FilePath> bases = new TreeSet<>(locations.roots());
    reach.forEach(glob -> bases.add(glob.base()));
    Set<FilePath> starts = new TreeSet<>();
    for (FilePath path : builder.granted) {
      for (FilePath base : bases) {
        if (base.within(path) || path.within(base)) {
          starts.add(base.within(path) ? base : path);
        }
      }
    }
    builder.scope.ifPresent(scope -> {
      starts.addAll(scope.paths());
      starts.removeIf(start -> !scope.contains(start));
    });
    return starts;
  }

  private void walk() {
    FolderWalk walk = new FolderWalk(this);
    for (FilePath start : starts()) {
      if (Stat.is(start, Stat.Kind.FOLDER)) {
        walk.add(start);
      } else if (builder.scope.isPresent()) {
        noteSecretFile(start);
        notePipe(start, Stat.of(start).map(Stat::kind).orElse(Stat.Kind.UNKNOWN));
      }
    }
    walk.finish();
  }

  @Override
  public boolean enter(FilePath folder) {
    return visited.add(folder)
        && !(builder.scope.isPresent() && folder.equals(builder.project.root()))
        && !FolderWalk.isKernelFileSystem(folder)
        && !isOutOfReach(folder)
        && (locations.covers(folder)
            || reach.stream().anyMatch(glob -> glob.mayMatchBeneath(folder)));
  }

  /**
   * Whether no grant opens a hidden folder, such as Berm's own. A grant in one is a start itself.
   */
  private boolean isOutOfReach(FilePath folder) {
    for (FileRule rule : builder.named.getOrDefault(folder, List.of())) {
      if (HiddenPaths.isFoundByPath(rule) && !builder.granted.contains(folder)) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk) {
    noteExemptions(folder, entries);
    boolean onlySecrets = locations.holdsOnlySecrets(folder);
    for (NoFollowFiles.Entry entry : entries) {
      String name = entry.name();
      if (entry.kind() != Stat.Kind.FOLDER && (onlySecrets || SecretNames.TABLE.mayMatch(name))) {
        noteSecretFile(folder.child(name));
      }
      if ((name.equals(".git") || (name.equals("HEAD") && !folder.within(builder.project.root())))
          && locations.covers(folder)) {
        repositoryTops.add(folder);
      }
      if (builder.patterns.index.mayMatch(name)) {
        for (FileRule rule : builder.patterns.index.matching(folder.child(name))) {
          deny(folder.child(name), rule);
        }
      }
      if (searches.mayMatch(name)) {
        for (Consumer<FilePath> found : searches.matching(folder.child(name))) {
          found.accept(folder.child(name));
        }
      }
      if (entry.kind() == Stat.Kind.FOLDER) {
        walk.push(folder.child(name));
        if (name.equals("objects") && isBare(folder)) {
          bareFolders.add(folder);
        }
      } else if (entry.kind() == Stat.Kind.SOCKET && maskSockets) {
        builder.add(folder.child(name), HostSockets.RULE);
      } else if (entry.kind() == Stat.Kind.LINK && leadingNames.contains(name)) {
        nested.forEach(denial -> protectBehindLink(folder.child(name), denial));
      } else if (entry.kind() == Stat.Kind.PIPE) {
        notePipe(folder.child(name), entry.kind());
      }
    }
  }

  /**
   * These globs are found by their parent's name. In the index, .jj/repo/* would be matched in full
   * against every file, which costs 5 ms for 3,000.
   */
  private void noteExemptions(FilePath folder, List<NoFollowFiles.Entry> entries) {
    for (Glob glob : builder.patterns.exemptFolders) {
      if (glob.leadsThrough(folder)) {
        for (NoFollowFiles.Entry entry : entries) {
          if (glob.matches(folder.child(entry.name()))) {
            note(folder.child(entry.name()));
          }
        }
      }
    }
  }

  private void notePipe(FilePath path, Stat.Kind kind) {
    if (kind == Stat.Kind.PIPE && builder.scope.filter(GrantScope::hidesPipes).isPresent()) {
      String reason = "with no write gate, a named pipe that is granted during a run is hidden";
      builder.add(path, new FileRule(FileRule.Effect.HIDE, RuleSource.mandatory(reason)));
    }
  }

  /** Where .github is a link, the tools find .github/hooks at its target. */
  private void protectBehindLink(FilePath link, PatternRules.Entry denial) {
    List<String> rest = denial.glob().restBeneath(link);
    if (rest.isEmpty()) {
      return;
    }
    String way = link.name() + "/" + String.join("/", rest.subList(0, rest.size() - 1));
    ResolvedPath folder = ResolvedPath.of(link.parent(), way);
    builder.pinLinks(folder);
    Glob glob = DefaultFileRules.settingsIn(folder.real(), rest.getLast());
    builder.patterns.add(glob, denial.rule());
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder.real())) {
      if (glob.matches(folder.real().child(entry.name()))) {
        deny(folder.real().child(entry.name()), denial.rule());
      }
    }
  }

  /** A bare repository inside the project is probably test data, and is left unprotected. */
  private boolean isBare(FilePath folder) {
    FilePath project = builder.project.root();
    return (folder.equals(project) || !folder.within(project))
        && builder.isInWritableGrant(folder)
        && Stat.exists(folder.child("HEAD"))
        && Stat.exists(folder.child("refs"));
  }

  @Override
  public void failed(FilePath folder, Errno cause) {
    if (cause.isAbsence()) {
      return;
    }
    if (!builder.isInWritableGrant(folder)) {
      // A shared /home often cannot be listed, and hiding it would hide the project.
      if (!builder.project.root().within(folder) && !builder.host.home().within(folder)) {
        builder.hideUnreadable(folder);
      }
    } else if (cause.number() == Errno.EACCES) {
      builder.hideUnreadable(folder);
    } else {
      throw new BermException(
          "search " + folder + " for files to hide", cause, "move or remove that folder");
    }
  }

  private void deny(FilePath path, FileRule rule) {
    if (isReachable(path)) {
      ResolvedPath resolved = ResolvedPath.of(path.parent(), path.name());
      note(path);
      // A rule by name at a built-in glob's match would defeat the glob's exemptions.
      if (!rule.isDefaultProtection() || !resolved.real().equals(path)) {
        builder.deny(resolved, rule);
      }
      if (rule.isDefaultProtection()
          && builder.rules().effectiveRule(resolved.real()).effect() == FileRule.Effect.PROTECT) {
        protectLinkTargets(resolved.real(), rule);
      }
    }
  }

  /** Adds a path with no rule, so that the planner checks whether it needs a mount. */
  private void note(FilePath path) {
    builder.named.computeIfAbsent(path, _ -> new ArrayList<>());
  }

  /**
   * Protects the targets of links in a settings folder. Markdown, such as AGENTS.md, runs nothing.
   */
  private void protectLinkTargets(FilePath folder, FileRule rule) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      if (entry.kind() == Stat.Kind.LINK
          && !entry.name().endsWith(".md")
          && !builder.patterns.exempts(folder.child(entry.name()))) {
        ResolvedPath resolved = ResolvedPath.of(folder, entry.name());
        if (!builder.project.root().within(resolved.real())) {
          builder.protect(resolved, rule.rule());
        }
      }
    }
  }

  private void noteSecretFile(FilePath path) {
    if (locations.kindAt(path).isPresent() && isReachable(path)) {
      secretFiles.add(path);
    }
  }

  /** A folder without the execute bit lists its names, but nothing can be mounted on them. */
  private boolean isReachable(FilePath path) {
    boolean reachable = Stat.exists(path);
    if (!reachable && NoFollowDirs.isUnsearchable(path.parent())) {
      builder.hideUnreadable(path);
    }
    return reachable;
  }
}
