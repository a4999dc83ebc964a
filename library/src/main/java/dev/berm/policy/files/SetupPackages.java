package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.policy.setup.SavedScans;
import dev.berm.policy.setup.SetupFinding;
import dev.berm.policy.setup.SetupScan;
import dev.berm.policy.setup.SetupTable;
import java.util.ArrayList;
import java.util.List;

/** Finds the folders that a script or a list of plugins needs, short of all that lies around it. */
record SetupPackages(SetupAccess access, SavedScans scans) {
  /** How far above a script its package may start. */
  private static final int MAX_DEPTH = 4;

  /**
   * The modules and code of a script's package, or a program's virtual environment.
   *
   * @param named the script's path before links: an environment's python is one
   */
  List<FilePath> partsFor(FilePath named, FilePath script) {
    FilePath programs = ResolvedPath.real(named.parent());
    if (programs.name().equals("bin") && Stat.exists(programs.parent().child("pyvenv.cfg"))) {
      return List.of(programs.parent());
    }
    int modules = script.toString().indexOf("/node_modules/");
    if (modules > 0) {
      return List.of(FilePath.of(script.toString().substring(0, modules)).child("node_modules"));
    }
    List<String> names = SetupTable.TABLE.packageParts(script.name());
    FilePath folder = script.parent();
    for (int left = names.isEmpty() ? 0 : MAX_DEPTH;
        left > 0 && !access.isTooWide(folder);
        left--) {
      if (Stat.exists(folder.child(names.getFirst()))) {
        return within(folder, names);
      }
      folder = folder.parent();
    }
    return List.of();
  }

  /** A folder's list of plugins and those plugins, or else the whole folder. */
  List<FilePath> pluginsIn(FilePath folder) {
    for (String name : SetupTable.TABLE.marketplaces()) {
      FilePath list = folder.resolve(name);
      if (Stat.is(list, Stat.Kind.FILE)) {
        List<String> names = new ArrayList<>(List.of(list.parent().relativeTo(folder)));
        for (SetupFinding finding : scans.findings(list, SetupScan.Depth.REFERENCES)) {
          if (finding.kind() == SetupFinding.Kind.MEMBER) {
            names.add(finding.value());
          }
        }
        return within(folder, names);
      }
    }
    return List.of(folder);
  }

  /** The folder is somebody else's work, so no link or ".." may lead out of it. */
  private static List<FilePath> within(FilePath folder, List<String> names) {
    List<FilePath> parts = new ArrayList<>();
    for (String name : names) {
      FilePath part = folder.resolve(name);
      if (part.within(folder) && ResolvedPath.of(part).links().isEmpty()) {
        parts.add(part);
      }
    }
    return parts;
  }
}
