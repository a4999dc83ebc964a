package dev.berm.backend.engine;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/**
 * The images and volumes of one project or work tree, locked for one engine. Stores are kept apart
 * from the project's other state: their files belong to subordinate ids, so unlink(2) by the user
 * fails with EACCES.
 */
public final class EngineStore implements AutoCloseable {
  /** In a project's state, the name that its stores start with. It goes with the repository. */
  public static final String NAME_FILE = "containers.v1";

  static final String RECORD = "project.json";
  static final String DATA = "data";

  private final FilePath folder;
  private final Fd lock;

  private EngineStore(FilePath folder, Fd lock) {
    this.folder = folder;
    this.lock = lock;
  }

  /**
   * Takes the project's first free store, and makes it if it is new.
   *
   * @param kind tells apart the stores that one engine could not open in place of another
   * @param notices is told if another run has the first store
   */
  public static EngineStore take(
      HostEnvironment host, Project project, String kind, Consumer<String> notices) {
    try {
      String name = nameOf(project) + "-" + kind + "-";
      for (int number = 1; ; number++) {
        FilePath folder = home(host).child(name + number);
        Optional<Fd> lock = FolderLock.createIfFree(folder);
        if (lock.isPresent()) {
          EngineStore store = new EngineStore(folder, lock.get());
          store.create(project);
          if (number > 1) {
            notices.accept(
                "another run has this project's images and volumes, so this one uses a separate set, number "
                    + number);
          }
          return store;
        }
      }
    } catch (Errno e) {
      throw new BermException(
          "make a store for containers in " + home(host),
          e,
          "make room there, or set XDG_STATE_HOME");
    }
  }

  /** Not from the path, or the next repository there would get this one's volumes. */
  private static String nameOf(Project project) throws Errno {
    FilePath file = project.state().child(NAME_FILE);
    try (Fd _ = FolderLock.await(project.state().child("naming"))) {
      if (StateFile.read(file).get("name") instanceof String name) {
        return name;
      }
      String name = Long.toHexString(ThreadLocalRandom.current().nextLong());
      StateFile.write(file, Json.object("name", name));
      return name;
    }
  }

  static FilePath home(HostEnvironment host) {
    return ResolvedPath.real(host.stateFolder()).resolve("containers/v1");
  }

  private void create(Project project) throws Errno {
    try {
      // At each use, since prune reads its mtime.
      StateFile.write(
          folder.child(RECORD),
          Json.object("project", project.root(), "checkout", project.checkout()));
      if (!Stat.exists(data())) {
        NoFollowDirs.makeFolder(data());
      }
    } catch (Errno | BermException e) {
      close();
      throw e;
    }
  }

  /**
   * The folder that the engine gets, and may be given the ownership of. Its content is untrusted.
   */
  public FilePath data() {
    return folder.child(DATA);
  }

  @Override
  public void close() {
    lock.close();
  }
}
