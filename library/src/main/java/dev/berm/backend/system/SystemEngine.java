package dev.berm.backend.system;

import dev.berm.backend.BackendOption;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindMounts;
import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.List;

/** What differs between systemd-nspawn and LXC. All else is {@link SystemBackend}'s. */
public interface SystemEngine {
  /** The value of --backend. */
  String name();

  /** The programs that it runs. The first starts a container. */
  List<String> programs();

  /** The package that has them. */
  String inPackage();

  /** The engine's folder in /run. The container's root is mounted on its entry "root". */
  FilePath runtimeFolder();

  /** The engine's variables besides PATH, as NAME=VALUE. It gets none of the user's. */
  default List<String> variables() {
    return List.of();
  }

  /** The root folder of a container that the user has made. This runs as root. */
  FilePath findContainer(SandboxSpec spec, BackendOption target) throws IOException;

  /**
   * The options for a container with a network namespace of its own, and with none of the engine's
   * settings. The command follows them, after "--".
   *
   * @param files a folder whose content the engine will find in its runtime folder
   */
  List<String> options(String name, List<BindMounts.Entry> mounts, FilePath files)
      throws IOException;
}
