package dev.berm.backend.engine;

import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.policy.files.WriteHistory;
import dev.berm.state.Executables;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * What the container engine needs on this machine, as prerequisites.txt lists it. Finding it starts
 * no program.
 *
 * @param programs the real path of each program, by the name under which it was found
 */
public record EnginePrerequisites(Map<String, FilePath> programs, SubordinateIds ids) {
  private static final FilePath USR = FilePath.of("/usr");
  private static final List<FilePath> SYSTEM = List.of(USR, FilePath.of("/etc/alternatives"));

  public FilePath podman() {
    return Objects.requireNonNull(programs.get("podman"));
  }

  public static EnginePrerequisites require(SandboxSpec spec) {
    return require(spec.host(), spec.files().rules());
  }

  /** Throws with the one command that supplies all that is missing. */
  public static EnginePrerequisites require(HostEnvironment host, FileRules rules) {
    List<DataFile.Row> rows = DataFile.rows(EnginePrerequisites.class, "prerequisites.txt");
    MissingPrerequisites missing = new MissingPrerequisites(rows);
    Map<String, FilePath> programs = new LinkedHashMap<>();
    List<FilePath> folders = new ArrayList<>(host.linuxSearchPath(USR));
    folders.addAll(Executables.SYSTEM_FOLDERS);
    Predicate<FilePath> excluded = path -> isExcluded(host, rules, path);
    Optional<FilePath> podman = Executables.find(folders, "podman", excluded);
    for (DataFile.Row row : rows) {
      switch (row.word(0)) {
        case "folders" -> {
          // Podman's own helpers go first: conda's podman 5 cannot use Debian's netavark 1.4.
          FilePath prefix = podman.isPresent() ? podman.get().parent().parent() : USR;
          List<FilePath> own = new ArrayList<>();
          for (String folder : row.from(1)) {
            own.add(prefix.resolve(folder));
            folders.add(USR.resolve(folder));
          }
          folders.addAll(0, own);
        }
        case "program" -> {
          List<String> names = OsText.split(row.word(1), ',');
          if (!addFirstFound(programs, folders, names, excluded)) {
            missing.addProgram(row, Executables.find(folders, names.getFirst(), _ -> false));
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
    return new EnginePrerequisites(Map.copyOf(programs), ids.get());
  }

  /**
   * The engine has the sandbox's view, so it cannot run what that lacks. One earlier "--write /"
   * must not rule out the system's programs for good.
   */
  private static boolean isExcluded(HostEnvironment host, FileRules rules, FilePath path) {
    return rules.mayWrite(path).allowed()
        || (Stat.is(path, Stat.Kind.FILE) && !rules.mayRead(path).allowed())
        || (!path.withinAny(SYSTEM) && WriteHistory.isInEarlierGrant(host, path));
  }

  private static boolean addFirstFound(
      Map<String, FilePath> programs,
      List<FilePath> folders,
      List<String> names,
      Predicate<FilePath> excluded) {
    for (FilePath folder : folders) {
      for (String name : names) {
        Optional<FilePath> found = Executables.find(List.of(folder), name, excluded);
        if (found.isPresent()) {
          programs.put(name, found.get());
          return true;
        }
      }
    }
    return false;
  }
}
