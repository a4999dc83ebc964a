package dev.berm.core.linux;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A cgroup in which Berm can try to make its own.
 *
 * @param unified whether this is cgroup v2
 */
record CgroupTree(FilePath folder, boolean unified) {
  /** Where one of v2's controllers (memory, pids, cpu or io) could be used, in either version. */
  static Optional<CgroupTree> find(String controller) {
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
                  .flatMap(own -> unified ? delegated(own, top, controller) : Optional.of(own))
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

  private static Optional<FilePath> membership(String memberships, String controller) {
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
  private static Optional<FilePath> delegated(FilePath own, FilePath top, String controller) {
    FilePath parent = own.equals(top) ? own : own.parent();
    boolean limited =
        Stream.of("memory.max", "memory.high", "cpu.max", "io.max")
            .map(name -> OsText.ofFile(own.child(name)))
            .anyMatch(text -> !text.isBlank() && !text.startsWith("max"));
    boolean usable =
        !limited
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
          && write(control, "+" + controller);
    } catch (Errno e) {
      return false;
    }
  }

  /** Returns false if the kernel has no such file. */
  static boolean write(FilePath file, Object value) throws Errno {
    try (Fd fd = NoFollowFiles.openForWriting(file)) {
      fd.write(value.toString().getBytes(US_ASCII));
      return true;
    } catch (Errno e) {
      if (e.isAbsence()) {
        return false;
      }
      throw e;
    }
  }
}
