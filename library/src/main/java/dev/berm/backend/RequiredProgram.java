package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.state.Executables;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds the host's programs that backends run. */
public final class RequiredProgram {
  private RequiredProgram() {}

  /** The system's copy, else the first one on PATH that lies outside the project. */
  public static Optional<FilePath> find(
      HostEnvironment host, String name, Optional<FilePath> project) {
    List<FilePath> folders = new ArrayList<>(Executables.SYSTEM_FOLDERS);
    folders.addAll(host.searchPath());
    return Executables.find(
        folders, name, path -> project.isPresent() && path.within(project.get()));
  }

  /** Those of some programs that are installed. */
  public static List<FilePath> findAll(HostEnvironment host, FilePath project, String... names) {
    List<FilePath> found = new ArrayList<>();
    for (String name : names) {
      find(host, name, Optional.of(project)).ifPresent(found::add);
    }
    return found;
  }

  /** Also refuses a copy that an earlier sandbox with the same rules could have put there. */
  public static FilePath require(SandboxSpec spec, String name, String inPackage) {
    FilePath program =
        find(spec.host(), name, Optional.of(spec.project().root()))
            .orElseThrow(() -> missing(name, inPackage));
    if (spec.files().rules().mayWrite(program.parent()).allowed()) {
      throw new BermException(
          "%s is in a folder that the sandbox may write; install the system's package \"%s\", or grant less"
              .formatted(program, inPackage));
    }
    return program;
  }

  public static BermException missing(String name, String inPackage) {
    return new BermException(
        "%s is not installed, and this backend runs nothing without it; install the package \"%s\""
            .formatted(name.equals(inPackage) ? name : inPackage + " (" + name + ")", inPackage));
  }
}
