package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import java.util.List;

/**
 * The paths that some grants concern in a running sandbox. A grant of the project, or of a folder
 * above it, changes nothing in the project.
 *
 * @param paths the real paths of the grants
 * @param hidesPipes whether Landlock would let the sandbox write to a named pipe in a read grant
 */
public record GrantScope(FilePath project, List<FilePath> paths, boolean hidesPipes) {
  public boolean contains(FilePath path) {
    boolean inProject = path.within(project) && !path.equals(project);
    return paths.stream().anyMatch(top -> path.within(top) && !(inProject && project.within(top)));
  }
}
