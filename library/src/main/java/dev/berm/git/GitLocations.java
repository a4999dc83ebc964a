package dev.berm.git;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.format.Repository;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;

/**
 * Where git keeps and finds things at launch.
 *
 * @param folders every git folder, those of submodules and linked work trees included
 * @param workTrees the work trees whose repository is guarded
 * @param usersRemotes the writable paths that a push or checkout may go to, and the links on its
 *     way
 * @param remotes those, and the paths that git would take the name of a remote for
 * @param named the files outside the writable grants that git's config names
 * @param configs the configs of repositories in which the sandbox must find no credential
 * @param redacted those that have one at launch, and the logs that do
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
}
