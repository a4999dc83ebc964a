package dev.berm.policy;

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
import dev.berm.os.NoFollowDirs;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** One walk over the grants, which turns patterns into the paths that they match at launch. */
final class WorkspaceScan implements FolderWalk.Visitor {
  private final FileRulesBuilder draft;
  private final SecretLocations places;
  private final boolean maskSockets;

  /** What to do with each find of a glob. */
  private final GlobIndex<Consumer<FilePath>> searches = new GlobIndex<>();

  /** The globs that decide which folders are entered. */
  private final List<Glob> reach = new ArrayList<>();

  /** The default patterns of several parts, whose folders may be links. */
  private final List<PatternRules.Entry> nested = new ArrayList<>();

  private final Set<String> leadingNames = new HashSet<>();
  private final Set<FilePath> workTrees = new TreeSet<>();
  private final Set<FilePath> bareFolders = new TreeSet<>();
  private final Set<FilePath> repositoryTops = new TreeSet<>();
  private final Set<FilePath> secretFiles = new TreeSet<>();
  private final Set<FilePath> visited = new HashSet<>();

  private WorkspaceScan(FileRulesBuilder draft, SecretLocations places, boolean maskSockets) {
    this.places = places;
    this.draft = draft;
    this.maskSockets = maskSockets;
  }

  static WorkspaceScan of(FileRulesBuilder draft, SecretLocations places, boolean maskSockets) {
    WorkspaceScan scan = new WorkspaceScan(draft, places, maskSockets);
    BuildCaches caches = new BuildCaches(draft);
    draft.patterns.distinct.forEach(scan::reachFor);
    for (Glob glob : draft.patterns.exemptFolders) {
      scan.search(glob, path -> scan.note(path));
    }
    for (FilePath root : DefaultFileRules.workRoots(draft)) {
      scan.search(
          DefaultFileRules.anywhereIn(root, ".git"), path -> scan.workTrees.add(path.parent()));

      for (String name : caches.buildFiles()) {
        scan.search(DefaultFileRules.anywhereIn(root, name), path -> caches.note(path));
      }
    }
    for (FilePath grant : DefaultFileRules.grantTops(draft)) {
      scan.search(new Glob(grant, ".git"), _ -> scan.workTrees.add(grant));
    }
    scan.walk();
    caches.grant();
    scan.walk(); // the user's patterns may reach into a cache
    if (maskSockets) {
      // The walk does not enter every grant.
      HostSockets.located().forEach(socket -> draft.add(socket, HostSockets.RULE));
    }
    return scan;
  }

  private void search(Glob glob, Consumer<FilePath> found) {
    searches.add(glob, found);
    reach.add(glob);
  }

  private void reachFor(PatternRules.Entry wildcard) {
    Glob glob = wildcard.glob();
    boolean isDefault = wildcard.rule().isDefaultProtection();
    // The default patterns enter the same folders as the search for .git.
    if (!isDefault || !glob.startsAtAnyDepth()) {
      reach.add(glob);
    }
    if (isDefault && !glob.isOneName()) {
      leadingNames.addAll(glob.leadingParts());
      nested.add(wildcard);
    }
  }

  Set<FilePath> workTrees() {
    return workTrees;
  }

  /** Every work tree and bare repository that may hold a credential, guarded or not. */
  Set<FilePath> repositoryTops() {
    return repositoryTops;
  }

  Set<FilePath> bareFolders() {
    return bareFolders;
  }

  Set<FilePath> secretFiles() {
    return secretFiles;
  }

  /** Where a pattern's folder and a grant overlap. */
  private Set<FilePath> starts() {
    Set<FilePath> bases = new TreeSet<>(places.roots());
    reach.forEach(glob -> bases.add(glob.base()));
    Set<FilePath> starts = new TreeSet<>();
    for (FilePath path : draft.granted) {
      for (FilePath base : bases) {
        if (base.within(path) || path.within(base)) {
          starts.add(base.within(path) ? base : path);
        }
      }
    }
    return starts;
  }

  private void walk() {
    FolderWalk walk = new FolderWalk(this);
    for (FilePath start : starts()) {
      if (Stat.is(start, Stat.Kind.FOLDER)) {
        walk.add(start);
      }
    }
    walk.finish();
  }

  @Override
  public boolean enter(FilePath folder) {
    return visited.add(folder)
        && !FolderWalk.isKernelFileSystem(folder)
        && !isOutOfReach(folder)
        && (places.covers(folder) || reach.stream().anyMatch(glob -> glob.mayMatchBeneath(folder)));
  }

  /** Such as Berm's own folders in a granted home. A grant in one has a walk of its own. */
  private boolean isOutOfReach(FilePath folder) {
    for (FileRule rule : draft.named.getOrDefault(folder, List.of())) {
      if (HiddenPaths.isFixed(rule) && !draft.granted.contains(folder)) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk) {

    boolean onlySecrets = places.holdsOnlySecrets(folder);
    for (NoFollowFiles.Entry entry : entries) {
      String name = entry.name();
      if (entry.kind() != Stat.Kind.FOLDER && (onlySecrets || SecretNames.TABLE.mayMatch(name))) {
        noteSecretFile(folder.child(name));
      }
      if ((name.equals(".git") || (name.equals("HEAD") && !folder.within(draft.project.root())))
          && places.covers(folder)) {
        repositoryTops.add(folder);
      }
      if (draft.patterns.index.mayMatch(name)) {
        for (FileRule rule : draft.patterns.index.matching(folder.child(name))) {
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
        draft.add(folder.child(name), HostSockets.RULE);
      } else if (entry.kind() == Stat.Kind.LINK && leadingNames.contains(name)) {
        nested.forEach(wildcard -> protectBehindLink(folder.child(name), wildcard));
      }
    }
  }

  /** Where .github is a link, the tools find .github/hooks at its target. */
  private void protectBehindLink(FilePath link, PatternRules.Entry wildcard) {
    List<String> rest = wildcard.glob().restBeneath(link);
    if (rest.isEmpty()) {
      return;
    }
    String way = link.name() + "/" + String.join("/", rest.subList(0, rest.size() - 1));
    ResolvedPath folder = ResolvedPath.of(link.parent(), way);
    folder.links().forEach(passed -> draft.pinnedLinks.add(passed.path()));
    Glob glob = DefaultFileRules.settingsIn(folder.real(), rest.getLast());
    draft.patterns.add(glob, wildcard.rule());
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder.real())) {
      if (glob.matches(folder.real().child(entry.name()))) {
        deny(folder.real().child(entry.name()), wildcard.rule());
      }
    }
  }

  /**
   * One inside the project is more likely a test's data than a remote, and stays ordinary files.
   */
  private boolean isBare(FilePath folder) {
    FilePath project = draft.project.root();
    return (folder.equals(project) || !folder.within(project))
        && draft.isInWritableGrant(folder)
        && Stat.exists(folder.child("HEAD"))
        && Stat.exists(folder.child("refs"));
  }

  @Override
  public void failed(FilePath folder, Errno cause) {
    if (cause.isAbsence()) {
      return;
    }
    if (!draft.isInWritableGrant(folder)) {
      // A shared /home often cannot be listed, and hiding it would hide the project.
      if (!draft.project.root().within(folder) && !draft.host.home().within(folder)) {
        draft.hideUnreadable(folder);
      }
    } else if (cause.number() == Errno.EACCES) {
      draft.hideUnreadable(folder);
    } else {
      throw new BermException(
          "search " + folder + " for files to hide", cause, "move or remove that folder");
    }
  }

  private void deny(FilePath path, FileRule rule) {
    if (isReachable(path)) {
      ResolvedPath trail = ResolvedPath.of(path.parent(), path.name());
      note(path);
      // A default pattern needs no second rule at its match, which an exemption would not lift.
      if (!rule.isDefaultProtection() || !trail.real().equals(path)) {
        draft.deny(trail, rule);
      }
      if (rule.isDefaultProtection()
          && draft.rules().effectiveRule(trail.real()).effect() == FileRule.Effect.PROTECT) {
        protectLinkTargets(trail.real(), rule);
      }
    }
  }

  /** Lists a path among those where the access may change. */
  private void note(FilePath path) {
    draft.named.computeIfAbsent(path, _ -> new ArrayList<>());
  }

  /** Settings are often links to shared ones. Prose, such as a link to AGENTS.md, runs nothing. */
  private void protectLinkTargets(FilePath folder, FileRule rule) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      if (entry.kind() == Stat.Kind.LINK
          && !entry.name().endsWith(".md")
          && !draft.patterns.exempts(folder.child(entry.name()))) {
        ResolvedPath trail = ResolvedPath.of(folder, entry.name());
        if (!draft.project.root().within(trail.real())) {
          draft.protect(trail, rule.rule());
        }
      }
    }
  }

  private void noteSecretFile(FilePath path) {
    if (places.kindAt(path).isPresent() && isReachable(path)) {
      secretFiles.add(path);
    }
  }

  /** A folder without the execute bit lists its names, but nothing can be mounted on them. */
  private boolean isReachable(FilePath path) {
    boolean reachable = Stat.exists(path);
    if (!reachable && NoFollowDirs.isUnsearchable(path.parent())) {
      draft.hideUnreadable(path);
    }
    return reachable;
  }
}
