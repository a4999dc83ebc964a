package dev.berm.backend.cgroup;

import dev.berm.core.linux.Cgroups;
import dev.berm.core.linux.MountTable;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A cgroup in which Berm can try to make its own, found without asking systemd.
 *
 * @param unified whether this is cgroup v2
 */
record CgroupTree(FilePath folder, boolean unified) {
  private static final List<String> LIMIT_FILES =
      List.of(
          "memory.max",
          "memory.high",
          "memory.swap.max",
          "cpu.max",
          "cpuset.cpus",
          "io.max",
          "pids.max");

  /**
   * Where one of v2's controllers (memory, pids, cpu or io) could be used, in either version.
   *
   * @param inSlice whether a slice will do, although systemd expects to be its only writer
   */
  static Optional<CgroupTree> find(String controller, boolean inSlice) {
    String old = controller.equals("io") ? "blkio" : controller;
    String memberships = OsText.ofFile(FilePath.of("/proc/self/cgroup"));
    for (String line : MountTable.lines()) {
      boolean unified = line.contains(" - cgroup2 ");
      if (unified || line.contains(" - cgroup ")) {
        List<String> fields = OsText.split(line, ' ');
        if (unified || OsText.split(fields.getLast(), ',').contains(old)) {
          FilePath root = MountTable.root(line);
          FilePath top = MountTable.point(line);
          Optional<CgroupTree> tree =
              membership(memberships, unified ? "" : old)
                  .filter(path -> path.within(root))
                  .map(path -> top.resolve(path.relativeTo(root)))
                  .flatMap(
                      own -> unified ? beside(own, top, controller, inSlice) : Optional.of(own))
                  .filter(folder -> Files.isWritable(folder.nio()))
                  .map(folder -> new CgroupTree(folder, unified));
          if (tree.isPresent()) {
            return tree;
          }
        }
      }
    }
    return Optional.empty();
  }

  /** The path in the text of /proc/PID/cgroup. The controller is empty for v2. */
  static Optional<FilePath> membership(String memberships, String controller) {
    return memberships
        .lines()
        .map(line -> line.split(":", 3))
        .filter(fields -> List.of(fields[1].split(",")).contains(controller))
        .map(fields -> FilePath.of(fields[2]))
        .findFirst();
  }

  /**
   * In v2 only the root may hold both processes and limited children. So the sandbox usually goes
   * beside Berm's own cgroup, unless that would free it from a limit that Berm is under.
   */
  private static Optional<FilePath> beside(
      FilePath own, FilePath top, String controller, boolean inSlice) {
    FilePath parent = own.equals(top) ? own : own.parent();
    boolean usable =
        (inSlice || !parent.name().endsWith(".slice"))
            && (own.equals(top) || limitsOn(own).isEmpty())
            && Files.isWritable(parent.child("cgroup.procs").nio())
            && enable(parent, controller);
    return usable ? Optional.of(parent) : Optional.empty();
  }

  private static boolean enable(FilePath folder, String controller) {
    FilePath control = folder.child("cgroup.subtree_control");
    if (OsText.split(OsText.ofFile(control).strip(), ' ').contains(controller)) {
      return true;
    }
    // Only a cgroup that was handed to this user is Berm's to change. Root's are the system's.
    // One that holds processes accepts pids and cpu, but then lets nothing join its children.
    try {
      return CurrentProcess.uid() != 0
          && OsText.ofFile(folder.child("cgroup.procs")).isBlank()
          && Cgroups.write(control, "+" + controller);
    } catch (Errno e) {
      return false;
    }
  }

  /** The interface files of a v2 cgroup that hold a limit. */
  static List<FilePath> limitsOn(FilePath cgroup) {
    List<FilePath> files = new ArrayList<>();
    for (String name : LIMIT_FILES) {
      String text = OsText.ofFile(cgroup.child(name));
      if (!text.isBlank() && !text.startsWith("max")) {
        files.add(cgroup.child(name));
      }
    }
    return files;
  }
}
