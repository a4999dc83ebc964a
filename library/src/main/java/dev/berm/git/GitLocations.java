package dev.berm.git;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.format.Repository;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Git's files and folders at launch.
 *
 * @param folders every git folder, including those of submodules and linked work trees
 * @param workTrees the work trees whose repository is protected
 * @param named the files outside the write grants that git's config names
 * @param configs the repositories' configs in which the sandbox must see no credential
 * @param redacted the configs and reflogs that have a credential at launch
 * @param usersRemotes the writable targets of a push or checkout, and the links that lead there
 * @param remotes the same, and the paths that git would use if a remote's name were undefined
 */
public record GitLocations(
    NavigableSet<FilePath> folders,
    List<Repository> repositories,
    Set<FilePath> workTrees,
    Set<FilePath> named,
    Set<FilePath> configs,
    Set<FilePath> redacted,
    Set<FilePath> usersRemotes,
    Set<FilePath> remotes) {
  public static final RuleSource NAMED =
      RuleSource.builtIn("what your git config names is readable");

  /** Where the sandbox finds the copy of the user's settings. */
  public static final FilePath SYSTEM_CONFIG = FilePath.of("/etc/gitconfig");

  /** With those of a grant that was given later. */
  public GitLocations plus(GitLocations more) {
    return new GitLocations(
        union(folders, more.folders),
        Stream.concat(repositories.stream(), more.repositories.stream()).distinct().toList(),
        union(workTrees, more.workTrees),
        named,
        union(configs, more.configs),
        union(redacted, more.redacted),
        union(usersRemotes, more.usersRemotes),
        union(remotes, more.remotes));
  }

  private static NavigableSet<FilePath> union(Set<FilePath> first, Set<FilePath> second) {
    NavigableSet<FilePath> all = new TreeSet<>(first);
    all.addAll(second);
    return Collections.unmodifiableNavigableSet(all);
  }
}
