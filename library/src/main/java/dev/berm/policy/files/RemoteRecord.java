package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.state.FolderLock;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Possible targets of a push that a scan of the project would no longer find.
 *
 * @param names the paths that git would push to if a sandbox removed the remote of that name
 * @param workTrees repositories outside the scan that have a remote in a writable folder
 */
public record RemoteRecord(Set<FilePath> names, Set<FilePath> workTrees) {
  private static FilePath file(Project project) {
    return project.state().resolve("remotes/known.json");
  }

  static RemoteRecord read(Project project) {
    Map<String, Object> record = StateFile.read(file(project));
    RemoteRecord known =
        new RemoteRecord(
            new TreeSet<>(StateFile.paths(record, "names")),
            new TreeSet<>(StateFile.paths(record, "work_trees")));
    known.workTrees.removeIf(top -> !Stat.exists(top.child(".git")));
    return known;
  }

  /** Adds this to the project's record. Several runs may do so at once. */
  public void save(Project project) {
    FilePath file = file(project);
    try (Fd _ = FolderLock.await(file.parent())) {
      RemoteRecord all = read(project);
      all.names.addAll(names);
      all.workTrees.addAll(workTrees);
      StateFile.write(
          file,
          Json.object("names", List.copyOf(all.names), "work_trees", List.copyOf(all.workTrees)));
    } catch (IOException e) {
      throw new BermException("write " + file, e, "make room there, or set XDG_STATE_HOME");
    }
  }
}
