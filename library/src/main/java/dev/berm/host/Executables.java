package dev.berm.host;

import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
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

  /**
   * The real path of the first copy that neither lies in an excluded place nor links through one.
   */
  public static Optional<FilePath> find(
      List<FilePath> folders, String name, Predicate<FilePath> excluded) {
    for (FilePath folder : folders) {
      Trail trail = Trail.of(folder.child(name));
      if (Stat.is(trail.real(), Stat.Kind.FILE)
          && !trail.touches(excluded)
          && Files.isExecutable(trail.real().nio())) {
        return Optional.of(trail.real());
      }
    }
    return Optional.empty();
  }
}
