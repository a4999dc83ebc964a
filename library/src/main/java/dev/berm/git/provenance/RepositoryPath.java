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
   * The locations whose trusted content is also trusted at a file: its own, and the same path in
   * the project's work tree if that is protected. If it need not be, a sandbox could make .claude a
   * work tree, and get .claude/settings.json trusted by writing an unprotected settings.json.
   */
  static List<RepositoryPath> trustSources(
      FilePath file, Project project, Predicate<FilePath> isProtected) {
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
    if (isProtected.test(same.file())) {
      locations.add(same);
    }
    return locations;
  }
}
