package dev.berm.provenance;

import dev.berm.git.Repository;
import dev.berm.host.Project;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** A path as a repository names it. */
record Location(Repository repository, String path) {

  FilePath file() {
    return repository.workTree().resolve(path);
  }

  static Optional<Location> nearest(FilePath file) {
    return WorkTrees.above(file)
        .map(found -> new Location(found, file.relativeTo(found.workTree())));
  }

  /**
   * The places whose trusted content is trusted at a file: its own, and the same path in the
   * project's work tree. That one must be guarded too. Otherwise a sandbox could make .claude a
   * work tree, and vouch for .claude/settings.json with a settings.json that it is free to write.
   */
  static List<Location> vouchingFor(FilePath file, Project project, Predicate<FilePath> guarded) {
    Optional<Location> nearest = nearest(file);
    Optional<Repository> main = WorkTrees.of(project);
    if (nearest.isEmpty() || main.isEmpty() || nearest.get().repository.equals(main.get())) {
      return nearest.stream().toList();
    }
    List<Location> locations = new ArrayList<>();
    if (!nearest.get().repository.commonFolder().equals(main.get().commonFolder())) {
      locations.add(nearest.get());
    }
    Location same = new Location(main.get(), nearest.get().path);
    if (guarded.test(same.file())) {
      locations.add(same);
    }
    return locations;
  }
}
