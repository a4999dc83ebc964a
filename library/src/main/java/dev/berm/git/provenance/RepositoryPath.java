package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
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

  static Optional<RepositoryPath> nearest(FilePath file) {
    return WorkTrees.above(file)
        .map(found -> new RepositoryPath(found, file.relativeTo(found.workTree())));
  }

  /**
   * The places whose trusted content is trusted at a file: its own, and the same path in the
   * project's work tree. That one must be guarded too. Otherwise a sandbox could make .claude a
   * work tree, and vouch for .claude/settings.json with a settings.json that it is free to write.
   */
  static List<RepositoryPath> vouchingFor(
      FilePath file, Project project, Predicate<FilePath> guarded) {
    Optional<RepositoryPath> nearest = nearest(file);
    Optional<Repository> main = WorkTrees.of(project);
    if (nearest.isEmpty() || main.isEmpty() || nearest.get().repository.equals(main.get())) {
      return nearest.stream().toList();
    }
    List<RepositoryPath> locations = new ArrayList<>();
    if (!nearest.get().repository.commonFolder().equals(main.get().commonFolder())) {
      locations.add(nearest.get());
    }
    RepositoryPath same = new RepositoryPath(main.get(), nearest.get().path);
    if (guarded.test(same.file())) {
      locations.add(same);
    }
    return locations;
  }
}
