package dev.berm.git.provenance;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.Repository;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** A path as a repository names it. */
record RepositoryPath(Repository repository, String path) {

  FilePath file() {
    return repository.workTree().resolve(path);
  }

  boolean sharesObjectsWith(Repository other) {
    return repository.commonFolder().equals(other.commonFolder());
  }

  /** In the nearest work tree above the file. Nothing is cached, since a run can make one. */
  static Optional<RepositoryPath> nearest(FilePath file) {
    for (FilePath folder = file.parent(); !folder.isRoot(); folder = folder.parent()) {
      Optional<Repository> found = Repository.at(folder).filter(RepositoryPath::isOwn);
      if (found.isPresent()) {
        return Optional.of(new RepositoryPath(found.get(), file.relativeTo(folder)));
      }
    }
    return Optional.empty();
  }

  /** Like git's safe.directory check: ignores a .git that another user has put in /tmp, say. */
  private static boolean isOwn(Repository repository) {
    Optional<Integer> owner = Stat.of(repository.gitFolder()).map(Stat::owner);
    return owner.equals(Optional.of(CurrentProcess.uid()))
        || owner.equals(Stat.of(repository.workTree()).map(Stat::owner));
  }

  static Optional<Repository> repositoryOf(Project project) {
    return nearest(project.root().child(".git")).map(RepositoryPath::repository);
  }

  /**
   * The locations whose trusted content is also trusted at a file: its own, and the same path in
   * the project's work tree if that is protected. If it need not be, a sandbox could make .claude a
   * work tree, and get .claude/settings.json trusted by writing an unprotected settings.json.
   */
  static List<RepositoryPath> trustSources(
      FilePath file, Project project, Predicate<FilePath> isProtected) {
    Optional<RepositoryPath> nearest = nearest(file);
    Optional<Repository> main = repositoryOf(project);
    if (nearest.isEmpty() || main.isEmpty() || nearest.get().repository.equals(main.get())) {
      return nearest.stream().toList();
    }
    List<RepositoryPath> locations = new ArrayList<>();
    if (!nearest.get().sharesObjectsWith(main.get())) {
      locations.add(nearest.get());
    }
    RepositoryPath same = new RepositoryPath(main.get(), nearest.get().path);
    if (isProtected.test(same.file())) {
      locations.add(same);
    }
    return locations;
  }
}
