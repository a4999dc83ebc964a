package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the host's programs that backends run. */
public final class Program {
  private static final List<FilePath> USUAL_FOLDERS =
      Stream.of("/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin")
          .map(FilePath::of)
          .toList();

  private Program() {}

  /** The system's copy, else the first one on PATH that lies outside the project. */
  public static Optional<FilePath> find(Host host, String name, Optional<FilePath> project) {
    List<FilePath> folders = new ArrayList<>(USUAL_FOLDERS);
    folders.addAll(host.searchPath());
    for (FilePath folder : folders) {
      Trail trail = Trail.of(folder.child(name));
      if ((project.isEmpty() || !touches(trail, project.get()))
          && Stat.is(trail.real(), Stat.Kind.FILE)
          && Files.isExecutable(trail.real().nio())) {
        return Optional.of(trail.real());
      }
    }
    return Optional.empty();
  }

  /** Those of some programs that are installed. */
  public static List<FilePath> findAll(Host host, FilePath project, String... names) {
    List<FilePath> found = new ArrayList<>();
    for (String name : names) {
      find(host, name, Optional.of(project)).ifPresent(found::add);
    }
    return found;
  }

  private static boolean touches(Trail trail, FilePath folder) {
    return trail.real().within(folder)
        || trail.links().stream().anyMatch(link -> link.path().within(folder));
  }

  /** Also refuses a copy that an earlier sandbox with the same rules could have put there. */
  public static FilePath require(Blueprint blueprint, String name, String inPackage) {
    FilePath program =
        find(blueprint.host(), name, Optional.of(blueprint.project().root()))
            .orElseThrow(() -> missing(name, inPackage));
    if (blueprint.policy().files().rules().mayWrite(program.parent()).allowed()) {
      throw new BermException(
          program
              + " is in a folder that the sandbox may write; install the system's package \""
              + inPackage
              + "\", or grant less");
    }
    return program;
  }

  public static BermException missing(String name, String inPackage) {
    return new BermException(
        (name.equals(inPackage) ? name : inPackage + " (" + name + ")")
            + " is not installed, and this backend runs nothing without it; install the package \""
            + inPackage
            + '"');
  }
}
