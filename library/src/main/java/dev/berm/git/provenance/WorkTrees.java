package dev.berm.git.provenance;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.Repository;
import dev.berm.state.Project;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the repository that a path belongs to. Nothing is cached, since a run can make one. */
final class WorkTrees {
  private WorkTrees() {}

  /** The nearest work tree above a path. */
  static Optional<Repository> above(FilePath path) {
    for (FilePath folder = path.parent(); !folder.isRoot(); folder = folder.parent()) {
      Optional<Repository> found = Repository.at(folder).filter(WorkTrees::isOwn);
      if (found.isPresent()) {
        return found;
      }
    }
    return Optional.empty();
  }

  static Optional<Repository> of(Project project) {
    return above(project.root().child(".git"));
  }

  /** A work tree of a git folder, the project's if possible. A bare repository has none. */
  static Optional<Repository> owning(FilePath commonFolder, Project project) {
    List<String> named =
        ConfigParser.read(commonFolder.child("config"))
            .getOrDefault("core.worktree", List.of(".."));
    return Stream.of(
            of(project), Repository.at(ResolvedPath.of(commonFolder, named.getLast()).real()))
        .flatMap(Optional::stream)
        .filter(repository -> repository.commonFolder().equals(commonFolder))
        .findFirst();
  }

  /** Like git's safe.directory check: ignores a .git that another user has put in /tmp, say. */
  private static boolean isOwn(Repository repository) {
    Optional<Integer> owner = Stat.of(repository.gitFolder()).map(Stat::owner);
    return owner.equals(Optional.of(CurrentProcess.uid()))
        || owner.equals(Stat.of(repository.workTree()).map(Stat::owner));
  }
}
