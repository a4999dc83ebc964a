package dev.berm.provenance;

import dev.berm.git.Repository;
import dev.berm.git.SafeConfig;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.sys.Self;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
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
        SafeConfig.values(Host.textOf(commonFolder.child("config")))
            .getOrDefault("core.worktree", List.of(".."));
    return Stream.of(of(project), Repository.at(Trail.of(commonFolder, named.getLast()).real()))
        .flatMap(Optional::stream)
        .filter(repository -> repository.commonFolder().equals(commonFolder))
        .findFirst();
  }

  static FilePath commonFolder(FilePath gitFolder) {
    return Trail.of(gitFolder, Host.textOf(gitFolder.child("commondir")).strip()).real();
  }

  /** As in git, a .git that someone else has put into /tmp, for instance, does not count. */
  private static boolean isOwn(Repository repository) {
    Optional<Integer> owner = Stat.of(repository.gitFolder()).map(Stat::owner);
    return owner.equals(Optional.of(Self.uid()))
        || owner.equals(Stat.of(repository.workTree()).map(Stat::owner));
  }
}
