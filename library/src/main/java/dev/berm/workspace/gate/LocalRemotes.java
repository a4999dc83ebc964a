package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitTargets;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.format.Repository;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.RemoteRecord;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.HashSet;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Stops a push from your machine reaching a repository whose hooks the gate does not filter. A path
 * is checked when it becomes a remote; after that, no link or .git file may appear on it.
 */
final class LocalRemotes {
  private final HostEnvironment host;
  private final Project project;
  private FilePolicy files;
  private final Set<FilePath> remembered = new HashSet<>();
  private final NavigableSet<FilePath> paths = new TreeSet<>();
  private final Set<String> newNames = new HashSet<>();

  LocalRemotes(HostEnvironment host, Project project, FilePolicy files) {
    this.host = host;
    this.project = project;
    this.files = files;
  }

  void update(FilePolicy present) {
    files = present;
    paths.addAll(present.git().remotes());
  }

  /** The file names of the remotes that were added since the launch. It only grows. */
  Set<String> newNames() {
    return newNames;
  }

  boolean isAt(FilePath path) {
    return paths.contains(path);
  }

  boolean isWithin(FilePath folder) {
    return folder.containsAny(paths);
  }

  void watch(Repository repository) {
    boolean hasWritable = false;
    for (ResolvedPath resolved : RemotePaths.of(host, repository)) {
      resolved.links().forEach(link -> add(link.path()));
      add(resolved.real());
      hasWritable |= resolved.touches(this::isWritable);
    }
    FilePath top = repository.workTree();
    if (hasWritable
        && !top.equals(repository.gitFolder())
        && !FilePolicy.isSearched(top.child(".git"), project.root())
        && remembered.add(top)) {
      new RemoteRecord(Set.of(), Set.of(top)).save(project);
    }
    Set<FilePath> names = RemotePaths.ofNames(host, repository);
    if (files.git().repositories().contains(repository)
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
    return files.rules().isInWritableGrant(path.parent());
  }

  /**
   * Whether the sandbox may make a path a remote. Other runs do not learn of that in time, so the
   * user's own repositories get no new remote that a sandbox could write.
   */
  boolean mayAdd(FilePath workTree, String path, boolean isNew) {
    for (ResolvedPath resolved : RemotePaths.tried(workTree, path)) {
      boolean isUsers =
          resolved.links().isEmpty() && files.git().usersRemotes().contains(resolved.real());
      if (!isUsers && !(isPlain(resolved) && (isNew || !isWritable(resolved.real())))) {
        return false;
      }
    }
    return true;
  }

  /** A path by which a push from a new repository could be redirected, if there is one. */
  Optional<FilePath> unsafePath(Repository repository) {
    for (ResolvedPath resolved : RemotePaths.of(host, repository)) {
      if (resolved.touches(path -> isWritable(path) && !isAt(path)) && !isPlain(resolved)) {
        return Optional.of(
            resolved.links().isEmpty() ? resolved.real() : resolved.links().getFirst().path());
      }
    }
    return Optional.empty();
  }

  private boolean isPlain(ResolvedPath resolved) {
    FilePath end = resolved.real();
    return !GitTargets.mayEscapeFilter(resolved, project, files.rules()::isInWritableGrant)
        && !(isWritable(end) && (isGitsData(end) || mayBePointer(end)));
  }

  /** Hooks in a folder among git's data, such as under refs, would not be filtered as hooks. */
  private boolean isGitsData(FilePath path) {
    for (FilePath at = path.parent(); isWritable(at) && !at.isRoot(); at = at.parent()) {
      if (GitPath.mayHoldData(at)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a file is, or could be made, a "gitdir:" file. Any other file may be a bundle. */
  private static boolean mayBePointer(FilePath path) {
    if (!Stat.is(path, Stat.Kind.FILE)) {
      return false;
    }
    try (Fd file = NoFollowFiles.open(path)) {
      return !TreeInspection.hasNoOtherWriter(path)
          || OsText.decode(file.readUpTo(RemotePaths.POINTER.length())).equals(RemotePaths.POINTER);
    } catch (Errno _) {
      return true;
    }
  }
}
