package dev.berm.gate;

import dev.berm.git.GitConfig;
import dev.berm.git.ObeyedPaths;
import dev.berm.git.Repository;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.policy.FileView;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;

/** What the judge learns during a run of repositories, and of the further paths that they obey. */
final class Repositories {
  private static final List<String> REMOTE_KEYS =
      List.of(".remote", ".pushremote", ".pushdefault", ".url", ".pushurl");

  private final Host host;
  private final FileView files;

  /** Each with its config file as it was when last read. */
  private final Map<Repository, Optional<Stat>> watched = new HashMap<>();

  private final NavigableSet<FilePath> obeyed = new TreeSet<>();
  private final NavigableSet<FilePath> ways = new TreeSet<>();
  private final Set<FilePath> made = new HashSet<>();
  private boolean remotesRead;

  /** Call this before any command runs. */
  Repositories(Host host, FileView files) {
    this.host = host;
    this.files = files;
    for (Repository repository : files.git().repositories()) {
      watched.put(repository, Stat.of(repository.commonFolder().child("config")));
    }
  }

  /** The paths that have become ones that the host runs since the launch. It only grows. */
  Set<FilePath> obeyed() {
    return obeyed;
  }

  boolean obeys(FilePath path) {
    for (FilePath at = path; !obeyed.isEmpty() && !at.isRoot(); at = at.parent()) {
      if (obeyed.contains(at)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a link at this path would lead the host's git somewhere else. */
  boolean isOnTheWay(FilePath path) {
    if (!remotesRead) {
      remotesRead = true;
      watched.keySet().forEach(this::addPathsNamedAsRemotes);
    }
    return holdsAny(path, ways) || holdsAny(path, obeyed);
  }

  private static boolean holdsAny(FilePath folder, NavigableSet<FilePath> paths) {
    FilePath next = paths.ceiling(folder);
    return next != null && next.within(folder);
  }

  void obey(Trail trail) {
    if (files.rules().mayWrite(trail.real()).allowed()
        && files.rules().denialsOver(trail.real()).isEmpty()
        && !files.git().workTrees().stream().anyMatch(top -> top.within(trail.real()))) {
      obeyed.add(trail.real());
    }
    trail.links().forEach(link -> ways.add(link.path()));
  }

  /** Takes in what a changed config names, if a path is in that repository's git folder. */
  void refresh(FilePath path) {
    for (Map.Entry<Repository, Optional<Stat>> entry : watched.entrySet()) {
      FilePath common = entry.getKey().commonFolder();
      if (path.within(common) || path.within(entry.getKey().workTree())) {
        Optional<Stat> now = Stat.of(common.child("config"));
        if (!now.equals(entry.setValue(now))) {
          ObeyedPaths.of(host, entry.getKey()).forEach(this::obey);
          addPathsNamedAsRemotes(entry.getKey());
        }
      }
    }
  }

  /** A push runs the hooks at a remote's path, for which git also takes an undefined name. */
  private void addPathsNamedAsRemotes(Repository repository) {
    GitConfig config = repository.config(host);
    for (String key : config.keys()) {
      for (String value :
          REMOTE_KEYS.stream().anyMatch(key::endsWith) ? config.all(key) : List.<String>of()) {
        if (config.get("remote." + value + ".url").isEmpty()) {
          for (String path : GitConfig.localPath(value).stream().toList()) {
            ways.add(repository.workTree().resolve(path));
            ways.add(repository.workTree().resolve(path + ".git"));
          }
        }
      }
    }
  }

  /** What a repository that is about to appear would obey in its work tree. */
  List<Trail> obeyedWithin(Repository repository) {
    return ObeyedPaths.of(host, repository).stream()
        .filter(trail -> trail.real().within(repository.workTree()) || !trail.links().isEmpty())
        .toList();
  }

  void add(Repository repository) {
    watched.put(repository, Optional.empty());
    ways.add(repository.gitFolder());
    refresh(repository.commonFolder());
  }

  /** Follows a folder that is about to be renamed. What was known of the old name stays. */
  void moved(FilePath from, FilePath to) {
    UnaryOperator<FilePath> renamed =
        path -> path.within(from) ? to.resolve(path.relativeTo(from)) : path;
    List<FilePath> guarded = new ArrayList<>(obeyed.tailSet(from));
    for (FilePath path : files.rules().paths().tailSet(from, true)) {
      if (!path.within(from)) {
        break;
      }
      if (files.rules().ruling(path).isDefaultProtection() && !path.toString().contains("/.git")) {
        guarded.add(path);
      }
    }
    guarded.stream()
        .filter(path -> path.within(from))
        .map(renamed)
        .map(Trail::of)
        .forEach(this::obey);
    made.addAll(made.stream().map(renamed).toList());
    for (Repository old : List.copyOf(watched.keySet())) {
      watched.putIfAbsent(
          new Repository(
              renamed.apply(old.workTree()),
              renamed.apply(old.gitFolder()),
              renamed.apply(old.commonFolder())),
          watched.get(old));
    }
  }

  /** Notes a git folder as this run's own. */
  void made(FilePath gitFolder) {
    made.add(gitFolder);
  }

  boolean isNew(FilePath gitFolder) {
    return made.contains(gitFolder);
  }

  /**
   * Whether a folder under worktrees is that of a work tree which the sandbox cannot write. Git
   * inside cannot see that one, and would prune the folder as stale.
   */
  boolean isForeign(FilePath linkedFolder) {
    String named = isNew(linkedFolder) ? "" : Host.textOf(linkedFolder.child("gitdir")).strip();
    FilePath pointer = Trail.of(linkedFolder, named).real();
    return !named.isEmpty()
        && !files.rules().mayWrite(pointer.parent()).allowed()
        && (Stat.exists(pointer) || Stat.exists(linkedFolder.child("locked")));
  }

  /** The work tree whose index a git folder holds. */
  Optional<FilePath> workTreeOf(FilePath gitFolder) {
    for (Repository repository : watched.keySet()) {
      if (repository.gitFolder().equals(gitFolder)
          && Stat.exists(repository.workTree().child(".git"))) {
        return Optional.of(repository.workTree());
      }
    }
    return GitPath.isNamedGit(gitFolder) ? Optional.of(gitFolder.parent()) : Optional.empty();
  }
}
