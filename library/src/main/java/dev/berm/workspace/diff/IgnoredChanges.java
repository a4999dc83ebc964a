package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The changes that git would ignore, which a report collapses. The host's current rules decide, so
 * editing .gitignore hides nothing. A .gitignore that the run added, as build tools do, counts only
 * for new files in new folders, and the report names each of those folders.
 */
final class IgnoredChanges {
  private static final String FILE = ".gitignore";

  /**
   * The ignore rules in force for the entries of one folder.
   *
   * @param hostRoot the outermost folder above them that the host's rules ignore
   * @param newRoot likewise for the rules that the run added
   */
  private record Scope(
      Optional<Repository> repository,
      IgnoreRules hostRules,
      IgnoreRules newRules,
      @Nullable FilePath hostRoot,
      @Nullable FilePath newRoot) {}

  private final PathLabels labels;
  private final Map<FilePath, FileVersion> heldFiles = new HashMap<>();
  private final Set<FilePath> newFolders = new HashSet<>();
  private final Map<FilePath, Scope> scopes = new HashMap<>();
  private final Map<FilePath, FilePath> byHost = new HashMap<>();
  private final Map<FilePath, FilePath> byNewRules = new HashMap<>();

  IgnoredChanges(PathLabels labels, List<PathChange> changes) {
    this.labels = labels;
    for (PathChange change : changes) {
      FileVersion after = change.after().orElse(null);
      String name = change.path().name();
      if (after != null && after.isFolder() && change.before().isEmpty()) {
        newFolders.add(change.path());
      } else if (after != null
          && (name.equals("index") || (name.equals(FILE) && change.before().isEmpty()))) {
        heldFiles.put(change.path(), after);
      }
    }
    Map<FilePath, List<FilePath>> byWorkTree = new HashMap<>();
    for (PathChange change : changes) {
      FilePath path = change.path();
      if (path.within(labels.project())
          && !path.equals(labels.project())
          && change.gitFolder().isEmpty()) {
        Scope scope = scope(path.parent());
        if (classify(change, scope) && scope.repository.isPresent()) {
          FilePath top = scope.repository.get().workTree();
          byWorkTree.computeIfAbsent(top, _ -> new ArrayList<>()).add(path);
        }
      }
    }
    byWorkTree.forEach((top, paths) -> dropTracked(scope(top).repository.orElseThrow(), paths));
  }

  /** The outermost ignored path that is or holds a changed one, if that is ignored. */
  Optional<FilePath> root(FilePath path) {
    return Optional.ofNullable(byHost.getOrDefault(path, byNewRules.get(path)));
  }

  boolean isByNewRules(FilePath path) {
    return byNewRules.containsKey(path);
  }

  private boolean classify(PathChange change, Scope scope) {
    FilePath path = change.path();
    boolean isFolder = DiffEntry.isFolder(change);
    if (scope.hostRoot != null || scope.hostRules.ignores(path, isFolder)) {
      byHost.put(path, scope.hostRoot != null ? scope.hostRoot : path);
      return true;
    }
    if (change.before().isEmpty()
        && (scope.newRoot != null || scope.newRules.ignores(path, isFolder))) {
      FilePath root = scope.newRoot != null ? scope.newRoot : isFolder ? path : path.parent();
      if (newFolders.contains(root)) {
        byNewRules.put(path, root);
        return true;
      }
    }
    return false;
  }

  /** Tracked files are never ignored. The run's index counts too, for "git add -f". */
  private void dropTracked(Repository repository, List<FilePath> paths) {
    FilePath top = repository.workTree();
    Set<String> wanted = new HashSet<>();
    paths.forEach(path -> wanted.add(path.relativeTo(top)));
    Set<String> tracked = repository.tracked(wanted);
    FileVersion held = heldFiles.get(repository.gitFolder().child("index"));
    Set<String> staged =
        held == null
            ? Set.of()
            : GitIndex.blobs(held.content(), repository.gitFolder(), wanted).keySet();
    for (FilePath path : paths) {
      String name = path.relativeTo(top);
      if (tracked.contains(name) || staged.contains(name)) {
        byHost.remove(path);
        byNewRules.remove(path);
      }
    }
  }

  private Scope scope(FilePath folder) {
    Scope scope = scopes.get(folder);
    if (scope == null) {
      scope = enter(folder);
      scopes.put(folder, scope);
    }
    return scope;
  }

  private Scope enter(FilePath folder) {
    boolean isNew = newFolders.contains(folder);
    Optional<Repository> own =
        isNew || !Stat.exists(folder.child(".git")) ? Optional.empty() : Repository.at(folder);
    boolean inner = own.isEmpty() && !folder.equals(labels.top());
    IgnoreRules excludes = own.map(this::excludes).orElse(IgnoreRules.NONE);
    Scope outer =
        inner ? scope(folder.parent()) : new Scope(own, excludes, IgnoreRules.NONE, null, null);
    if (outer.hostRoot != null) {
      return outer;
    }
    FileVersion added = heldFiles.get(folder.child(FILE));
    return new Scope(
        outer.repository,
        isNew ? outer.hostRules : outer.hostRules.with(folder, text(folder.child(FILE))),
        added == null ? outer.newRules : outer.newRules.with(folder, text(added.content())),
        inner && outer.hostRules.ignores(folder, true) ? folder : null,
        outer.newRoot == null && inner && outer.newRules.ignores(folder, true)
            ? folder
            : outer.newRoot);
  }

  private IgnoreRules excludes(Repository repository) {
    HostEnvironment host = labels.host();
    GitConfig global = GitConfig.global(host, _ -> false);
    Optional<String> named = repository.config(host).get("core.excludesfile");
    FilePath top = repository.workTree();
    FilePath users = named.map(path -> global.path(top, path)).orElseGet(global::excludesFile);
    return IgnoreRules.NONE
        .with(top, OsText.ofFile(users))
        .with(top, text(repository.commonFolder().resolve("info/exclude")));
  }

  private static String text(FilePath file) {
    return OsText.decode(NoFollowFiles.readIfPossible(file, 1 << 20));
  }
}
