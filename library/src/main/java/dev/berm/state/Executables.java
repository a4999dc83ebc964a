package dev.berm.state;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Finds the programs that Berm runs outside the sandbox. */
public final class Executables {
  public static final List<FilePath> SYSTEM_FOLDERS =
      List.of(
          FilePath.of("/usr/bin"),
          FilePath.of("/bin"),
          FilePath.of("/usr/local/bin"),
          FilePath.of("/run/current-system/sw/bin"));

  private Executables() {}

  /** The real path of the first copy that is not in an excluded place or linked through one. */
  public static Optional<FilePath> find(
      List<FilePath> folders, String name, Predicate<FilePath> excluded) {
    for (FilePath folder : folders) {
      ResolvedPath path = ResolvedPath.of(folder.child(name));
      if (Stat.is(path.real(), Stat.Kind.FILE)
          && !path.touches(excluded)
          && Files.isExecutable(path.real().nio())) {
        return Optional.of(path.real());
      }
    }
    return Optional.empty();
  }
}
