package dev.berm.session;

import dev.berm.BermException;
import dev.berm.backend.engine.EngineStore;
import dev.berm.config.Trust;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.Repository;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.ShownNotices;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * A project's state is found by its path. When another repository takes that path, the earlier
 * one's private home, trust and answers are set aside until it returns. Journals and held changes
 * stay, so that undo works whatever has become of the repository.
 */
final class FormerProjects {
  private static final String RECORD = "identity.v1";

  /**
   * The private homes, the layers over caches, the agents' folders, the containers' images and
   * volumes, and what the user allowed.
   */
  private static final List<String> PER_REPOSITORY =
      List.of(
          "home",
          "placeholders.v1",
          "in-place",
          "layers",
          "agents",
          "trust.json",
          Trust.OF_WORK_TREES,
          "answers",
          EngineStore.NAME_FILE,
          ShownNotices.FILE);

  private FormerProjects() {}

  /** A project without an identity record keeps the state that is at its path. */
  static void recordIfNew(HostEnvironment host, Project project) {
    if (!Stat.exists(project.state().child(RECORD))) {
      check(host, project, _ -> {});
    }
    if (project.link().isPresent()) {
      recordIfNew(host, project.shared());
    }
  }

  static void check(HostEnvironment host, Project project, Diagnostics diagnostics) {
    FilePath record = project.state().child(RECORD);
    Optional<Repository> repository = Repository.at(project.root());
    ProjectIdentity now = ProjectIdentity.of(host, project.root(), repository);
    Optional<ProjectIdentity> last = ProjectIdentity.read(record);
    // If only .git is gone, this is the same project: an undo may restore it.
    if (last.isPresent()
        && (last.get().describes(now)
            || (repository.isEmpty() && last.get().continuesAs(now, repository)))) {
      return;
    }
    FilePath former = project.state().child("former");
    try (Fd _ = FolderLock.await(former)) {
      last = ProjectIdentity.read(record);
      boolean replaced = last.isPresent() && !last.get().continuesAs(now, repository);
      if (replaced) {
        setAside(host, project, last.get(), former, diagnostics);
      }
      now.withCommitOf(repository).write(record);
      // A sandbox can forge a git folder's identity, but not the project folder's birth time.
      if (replaced && !last.get().folder().equals(now.folder())) {
        restore(project, now, repository, former);
      }
    } catch (IOException e) {
      throw new BermException(
          "record the project in " + project.state(), e, "make room there, or set XDG_STATE_HOME");
    }
  }

  private static void setAside(
      HostEnvironment host,
      Project project,
      ProjectIdentity last,
      FilePath former,
      Diagnostics diagnostics)
      throws IOException {
    FilePath place = former.child(Long.toString(System.currentTimeMillis()));
    last.write(place.child(RECORD));
    if (move(project.state(), place)) {
      diagnostics.report(
          "another project was at this path before, so this one gets its own private home, trust and answers; the other's are kept in "
              + host.abbreviate(place));
    } else {
      NoFollowDirs.removeTree(place);
    }
  }

  private static void restore(
      Project project, ProjectIdentity now, Optional<Repository> repository, FilePath former)
      throws IOException {
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(former)) {
      FilePath place = former.child(entry.name());
      Optional<ProjectIdentity> earlier = ProjectIdentity.read(place.child(RECORD));
      if (earlier.isPresent()
          && earlier.get().continuesAs(now, repository)
          && PER_REPOSITORY.stream()
              .noneMatch(name ->
                  Stat.exists(place.child(name)) && Stat.exists(project.state().child(name)))) {
        move(place, project.state());
        NoFollowDirs.removeTree(place);
      }
    }
  }

  /** Returns whether anything was moved. */
  private static boolean move(FilePath from, FilePath to) throws IOException {
    boolean any = false;
    for (String name : PER_REPOSITORY) {
      if (Stat.exists(from.child(name))) {
        NoFollowDirs.restoreOwnerRights(from.child(name));
        NoFollowDirs.move(from.child(name), to.child(name));
        any = true;
      }
    }
    return any;
  }
}
