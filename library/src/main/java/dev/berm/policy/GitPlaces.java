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
 */
public record GitPlaces(
    NavigableSet<FilePath> folders, List<Repository> repositories, Set<FilePath> workTrees) {}
