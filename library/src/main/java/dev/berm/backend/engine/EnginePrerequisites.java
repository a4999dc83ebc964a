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

  public FilePath podman() {
    return Objects.requireNonNull(programs.get("podman"));
  }

  /**
   * Takes only programs that the sandbox can read, since the engine has the sandbox's view, and
   * cannot write. Throws with the one command that supplies all that is missing.
   */
  public static EnginePrerequisites require(SandboxSpec spec) {
    FileRules rules = spec.files().rules();
    FilePath project = spec.project().root();
    return require(
        spec.host(),
        path -> path.within(project) || rules.mayWrite(path).allowed(),
        path -> rules.mayRead(path).allowed());
  }

  private static EnginePrerequisites require(
      HostEnvironment host, Predicate<FilePath> writable, Predicate<FilePath> readable) {
    List<DataFile.Row> rows = DataFile.rows(EnginePrerequisites.class, "prerequisites.txt");
    MissingPrerequisites missing = new MissingPrerequisites(rows);
    Map<String, FilePath> programs = new LinkedHashMap<>();
    List<FilePath> folders = new ArrayList<>(host.linuxSearchPath(USR));
    folders.addAll(Executables.SYSTEM_FOLDERS);
    Predicate<FilePath> excluded = writable.or(readable.negate());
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
          if (!addFirstFound(programs, folders, OsText.split(row.word(1), ','), excluded)) {
            missing.addProgram(row);
          }
        }
        case "setuid" -> {
          if (SubordinateIds.findProgram(row.word(1)).isEmpty()) {
            missing.addProgram(row);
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
      throw missing.explain(List.of(SubidFile.ofUids(), SubidFile.ofGids()));
    }
    return new EnginePrerequisites(Map.copyOf(programs), ids.get());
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
