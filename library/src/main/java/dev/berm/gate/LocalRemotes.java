package dev.berm.gate;

import dev.berm.changes.NewRepositories;
import dev.berm.git.RemotePaths;
import dev.berm.git.Repository;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.policy.FileRules;
import dev.berm.policy.FileView;
import dev.berm.policy.GitPlaces;
import dev.berm.policy.RemoteRecord;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Keeps a push from your machine out of the places where nothing judges a sandbox's hooks. A path
 * is checked when it becomes a remote, and from then on no link or pointer may appear on it.
 */
final class LocalRemotes {
  private final Host host;
  private final Project project;
  private final FileRules rules;
  private final Set<FilePath> atLaunch;
  private final List<Repository> usersRepositories;
  private final Set<FilePath> remembered = new HashSet<>();
  private final NavigableSet<FilePath> paths;
  private final Set<String> newNames = new HashSet<>();

  LocalRemotes(Host host, Project project, FileView files) {
    this.host = host;
    this.project = project;
    this.rules = files.rules();
    this.atLaunch = files.git().usersRemotes();
    this.usersRepositories = files.git().repositories();
    this.paths = new TreeSet<>(files.git().remotes());
  }

  /** The last names of the remotes that have been added since the launch. It only grows. */
  Set<String> newNames() {
    return newNames;
  }

  boolean isAt(FilePath path) {
    return paths.contains(path);
  }

  boolean isWithin(FilePath folder) {
    FilePath next = paths.ceiling(folder);
    return next != null && next.within(folder);
  }

  void watch(Repository repository) {
    boolean hasWritable = false;
    for (Trail trail : RemotePaths.of(host, repository)) {
      trail.links().forEach(link -> add(link.path()));
      add(trail.real());
      hasWritable |= trail.touches(this::isWritable);
    }
    FilePath top = repository.workTree();
    if (hasWritable
        && !top.equals(repository.gitFolder())
        && !GitPlaces.isSearched(top.child(".git"), project.root())
        && remembered.add(top)) {
      new RemoteRecord(Set.of(), Set.of(top)).save(project);
    }
    Set<FilePath> names = RemotePaths.ofNames(host, repository);
    if (usersRepositories.contains(repository)
        && isWritable(top.child(".git"))
        && !paths.containsAll(names)) {
      names.forEach(this::add);
      new RemoteRecord(names, Set.of()).save(project);
    }
  }

  private void add(FilePath path) {
    if (isWritable(path) && paths.add(path)) {
      newNames.add(path.name());
    }
  }

  private boolean isWritable(FilePath path) {
    return rules.isInWritableGrant(path.parent());
  }

  /**
   * Whether the sandbox may make a path a remote. Other runs do not learn of that in time, so the
   * user's own repositories get no new remote that a sandbox could write.
   */
  boolean mayAdd(FilePath workTree, String path, boolean isNew) {
    for (Trail trail : RemotePaths.tried(workTree, path)) {
      boolean isUsers = trail.links().isEmpty() && atLaunch.contains(trail.real());
      if (!isUsers && !(isPlain(trail) && (isNew || !isWritable(trail.real())))) {
        return false;
      }
    }
    return true;
  }

  /** A path that would lead a push astray, if a repository were to appear as described. */
  Optional<FilePath> objection(Repository repository) {
    for (Trail trail : RemotePaths.of(host, repository)) {
      if (trail.touches(path -> isWritable(path) && !isAt(path)) && !isPlain(trail)) {
        return Optional.of(
            trail.links().isEmpty() ? trail.real() : trail.links().getFirst().path());
      }
    }
    return Optional.empty();
  }

  private boolean isPlain(Trail trail) {
    FilePath end = trail.real();
    return !NewRepositories.mayLeadAstray(trail, project, rules::isInWritableGrant)
        && !(isWritable(end) && (isGitsData(end) || mayBePointer(end)));
  }

  /** A folder among git's own files, such as its refs, can hold hooks that pass for data. */
  private boolean isGitsData(FilePath path) {
    for (FilePath at = path.parent(); isWritable(at) && !at.isRoot(); at = at.parent()) {
      if (GitPath.mayHoldData(at)) {
        return true;
      }
    }
    return false;
  }

  /** Any other file may be a bundle. */
  private static boolean mayBePointer(FilePath path) {
    if (!Stat.is(path, Stat.Kind.FILE)) {
      return false;
    }
    try (Fd file = ExactFiles.open(path)) {
      return !Trees.isSealed(path)
          || OsText.decode(file.readUpTo(RemotePaths.POINTER.length())).equals(RemotePaths.POINTER);
    } catch (Errno _) {
      return true;
    }
  }
}
