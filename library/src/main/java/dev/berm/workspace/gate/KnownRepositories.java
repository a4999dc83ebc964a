package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.ExecutedPaths;
import dev.berm.git.filter.GitPath;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.Repository;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The repositories known during a run, and the paths that their configs make git execute. */
final class KnownRepositories {
  private final HostEnvironment host;
  private volatile FilePolicy files;
  final LocalRemotes remotes;

  /** Each repository, with the stat of its config when that was last read. */
  private final Map<Repository, Optional<Stat>> watched = new HashMap<>();

  private final NavigableSet<FilePath> executed = new TreeSet<>();
  private final NavigableSet<FilePath> redirectable = new TreeSet<>();
  private final Set<FilePath> made = new HashSet<>();

  /** Call this before any command runs. */
  KnownRepositories(HostEnvironment host, Project project, FilePolicy files) {
    this.host = host;
    this.files = files;
    this.remotes = new LocalRemotes(host, project, files);
    update(files);
  }

  /** The rules that hold now. */
  FilePolicy files() {
    return files;
  }

  void update(FilePolicy present) {
    files = present;
    remotes.update(present);
    for (Repository repository : present.git().repositories()) {
      watched.putIfAbsent(repository, Stat.of(repository.commonFolder().child("config")));
    }
  }

  /** A remote or a hook that some config names may lie in a new write grant. */
  void rereadConfigs() {
    watched.replaceAll((_, _) -> Optional.empty());
    watched.keySet().forEach(repository -> refresh(repository.commonFolder()));
  }

  /** The paths that have become host-run since the launch. It only grows. */
  Set<FilePath> executed() {
    return executed;
  }

  boolean executes(FilePath path) {
    for (FilePath at = path; !executed.isEmpty() && !at.isRoot(); at = at.parent()) {
      if (executed.contains(at)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a link at this path would lead the host's git somewhere else. */
  boolean wouldRedirect(FilePath path) {
    return path.containsAny(redirectable) || path.containsAny(executed) || remotes.isWithin(path);
  }

  void addExecuted(ResolvedPath resolved) {
    if (files.rules().mayWrite(resolved.real()).allowed()
        && files.rules().denialsOver(resolved.real()).isEmpty()
        && files.git().workTrees().stream().noneMatch(top -> top.within(resolved.real()))) {
      executed.add(resolved.real());
    }
    resolved.links().forEach(link -> redirectable.add(link.path()));
  }

  /** Rereads the changed config of any repository whose git folder or work tree contains a path. */
  void refresh(FilePath path) {
    for (Map.Entry<Repository, Optional<Stat>> entry : watched.entrySet()) {
      Repository repository = entry.getKey();
      FilePath common = repository.commonFolder();
      if (path.within(common) || path.within(repository.workTree())) {
        Optional<Stat> now = Stat.of(common.child("config"));
        if (!now.equals(entry.setValue(now))) {
          ExecutedPaths.of(host, repository).forEach(this::addExecuted);
          remotes.watch(repository);
          repository.otherWorkTree(host).map(ResolvedPath::real).ifPresent(redirectable::add);
        }
      }
    }
  }

  /**
   * Whether the sandbox may give a config this path as a remote, in whichever work tree git runs.
   */
  boolean mayBeRemote(FilePath gitFolder, String path, boolean isNew) {
    Set<FilePath> workTrees = new HashSet<>();
    for (Repository repository : watched.keySet()) {
      if (repository.commonFolder().equals(gitFolder) || repository.gitFolder().equals(gitFolder)) {
        workTrees.add(repository.workTree());
      }
    }
    if (workTrees.isEmpty()) {
      workTrees.add(GitPath.isNamedGit(gitFolder) ? gitFolder.parent() : gitFolder);
    }
    return workTrees.stream().allMatch(top -> remotes.mayAdd(top, path, isNew));
  }

  /** The repositories whose work tree is in a folder. */
  List<Repository> within(FilePath folder) {
    return watched.keySet().stream().filter(one -> one.workTree().within(folder)).toList();
  }

  /** The paths in its work tree that a new repository would make git execute. */
  List<ResolvedPath> executedWithin(Repository repository) {
    return ExecutedPaths.of(host, repository).stream()
        .filter(resolved ->
            resolved.real().within(repository.workTree()) || !resolved.links().isEmpty())
        .toList();
  }

  void add(Repository repository) {
    watched.put(repository, Optional.empty());
    redirectable.add(repository.gitFolder());
    refresh(repository.commonFolder());
    ExecutedPaths.of(host, repository).forEach(this::addExecuted); // it may have no config yet
  }

  /** Call this before a folder is renamed. The old paths stay protected too. */
  void moved(FilePath from, FilePath to) {
    List<FilePath> hostRun = new ArrayList<>(executed.tailSet(from));
    for (FilePath path : files.rules().paths().tailSet(from, true)) {
      if (!path.within(from)) {
        break;
      }
      // Git's other files are known by their names, wherever they are.
      boolean isGitsOwn = GitPath.isNamedGit(path) || files.git().folders().contains(path.parent());
      if (files.rules().effectiveRule(path).isDefaultProtection()
          && (!isGitsOwn || path.name().equals("hooks"))) {
        hostRun.add(path);
      }
    }
    hostRun.removeIf(path -> !path.within(from));
    hostRun.forEach(path -> addExecuted(ResolvedPath.of(path.moved(from, to))));
    made.removeIf(folder -> folder.within(to));
    made.addAll(made.stream().map(folder -> folder.moved(from, to)).toList());
    for (Repository old : List.copyOf(watched.keySet())) {
      FilePath workTree = old.workTree().moved(from, to);
      Repository moved =
          new Repository(
              workTree, old.gitFolder().moved(from, to), old.commonFolder().moved(from, to));
      if (!moved.equals(old)) {
        watched.put(moved, Optional.empty());
        redirectable.add(moved.gitFolder());
        remotes.watch(new Repository(workTree, old.gitFolder(), old.commonFolder()));
      }
    }
  }

  /** Whether this is a new hook as git copies it from the user's templates, which are protected. */
  boolean isFromTemplate(FilePath path, StagedContent content) throws Errno {
    if (!path.parent().name().equals("hooks")
        || Stat.exists(path)
        || (content.isLink() && !content.text().startsWith("/"))) {
      return false;
    }
    GitConfig global = GitConfig.global(host, _ -> true);
    for (String value : global.all("init.templatedir")) {
      String folder = global.expand(value);
      if (folder.startsWith("/")) {
        FilePath hook = ResolvedPath.of(FilePath.ROOT, folder + "/hooks").real().child(path.name());
        if (content.hasSameBlob(StagedContent.read(hook))) {
          return true;
        }
      }
    }
    return false;
  }

  /** Records that this run created a git folder. */
  void noteCreated(FilePath gitFolder) {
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
    String named = isNew(linkedFolder) ? "" : OsText.ofFile(linkedFolder.child("gitdir")).strip();
    FilePath pointer = ResolvedPath.of(linkedFolder, named).real();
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
