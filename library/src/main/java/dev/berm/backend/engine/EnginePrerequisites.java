package dev.berm.backend.engine;

import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.state.Executables;
import dev.berm.state.HostEnvironment;
import dev.berm.state.WriteMarks;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * What the container engine needs on this machine, as prerequisites.txt lists it. Finding it starts
 * no program.
 */
public record EnginePrerequisites(FilePath podman, SubordinateIds ids) {
  private static final FilePath USR = FilePath.of("/usr");
  private static final List<FilePath> SYSTEM = List.of(USR, FilePath.of("/etc/alternatives"));

  public static EnginePrerequisites require(SandboxSpec spec) {
    return require(spec.host(), spec.files().rules());
  }

  /** Throws with the one command that supplies all that is missing. */
  public static EnginePrerequisites require(HostEnvironment host, FileRules rules) {
    List<DataFile.Row> rows = DataFile.rows(EnginePrerequisites.class, "prerequisites.txt");
    MissingPrerequisites missing = new MissingPrerequisites(rows);
    Predicate<FilePath> excluded = new Excluded(host, rules);
    List<FilePath> path = new ArrayList<>(host.linuxSearchPath(USR));
    path.addAll(Executables.SYSTEM_FOLDERS);
    Optional<FilePath> podman = Executables.find(path, "podman", excluded);
    List<FilePath> folders = new ArrayList<>();
    for (DataFile.Row row : rows) {
      switch (row.word(0)) {
        case "engine" -> {
          if (podman.isEmpty()) {
            missing.addProgram(row, Executables.find(path, "podman", _ -> false));
          }
        }
        case "folders" -> {
          FilePath prefix = podman.isPresent() ? podman.get().parent().parent() : USR;
          for (String folder : row.from(1)) {
            folders.add(prefix.resolve(folder));
          }
        }
        case "helper" -> {
          if (findAny(folders, row, excluded).isEmpty()) {
            missing.addProgram(row, findAny(folders, row, _ -> false));
          }
        }
        case "setuid" -> {
          Optional<FilePath> program = SubordinateIds.findProgram(row.word(1));
          if (program.isEmpty() || rules.mayWrite(program.get()).allowed()) {
            missing.addProgram(row, program);
          }
        }
        case "device" -> {
          // The engine opens it under a subordinate id, so the mode for others counts.
          Optional<Stat> stat = Stat.of(ResolvedPath.real(FilePath.of(row.word(1))));
          if (stat.isEmpty() || (stat.get().mode() & 06) != 06) {
            missing.addDevice(row, stat.isPresent());
          }
        }
        default -> {}
      }
    }
    Optional<SubordinateIds> ids = SubordinateIds.find();
    if (ids.isEmpty() || !missing.isEmpty()) {
      missing.addRanges(List.of(SubidFile.ofUids(), SubidFile.ofGids()));
      throw missing.toException();
    }
    return new EnginePrerequisites(podman.orElseThrow(), ids.get());
  }

  /**
   * The engine has the sandbox's view, so it cannot run what that lacks. One earlier "--write /"
   * must not rule out the system's programs for good.
   */
  private record Excluded(HostEnvironment host, FileRules rules) implements Predicate<FilePath> {
    @Override
    public boolean test(FilePath path) {
      return rules.mayWrite(path).allowed()
          || (Stat.is(path, Stat.Kind.FILE) && !rules.mayRead(path).allowed())
          || (!path.withinAny(SYSTEM) && WriteMarks.isInEarlierGrant(host, path));
    }
  }

  private static Optional<FilePath> findAny(
      List<FilePath> folders, DataFile.Row row, Predicate<FilePath> excluded) {
    for (String name : OsText.split(row.word(1), ',')) {
      Optional<FilePath> found = Executables.find(folders, name, excluded);
      if (found.isPresent()) {
        return found;
      }
    }
    return Optional.empty();
  }
}
