package dev.berm.policy;

import dev.berm.git.Repository;
import dev.berm.text.FilePath;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;

/**
 * Where git keeps and finds things at launch.
 *
 * @param folders every git folder, those of submodules and linked work trees included
 * @param workTrees the work trees whose repository is guarded
 * @param remotes the writable paths that a push or checkout may go to, and the links on its way
 */
public record GitPlaces(
    NavigableSet<FilePath> folders,
    List<Repository> repositories,
    Set<FilePath> workTrees,
    Set<FilePath> remotes) {}
