package dev.berm.backend.cgroup;

import dev.berm.core.linux.Cgroups;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * A delegated scope for one sandbox. systemd removes it with its last process, so no end of Berm
 * leaves it behind.
 *
 * <p>To change its cgroup, a process must be able to write cgroup.procs in the common ancestor of
 * both, and above a login session that is root's. So each process that starts commands is moved
 * into the scope by the manager. The supervisor stays where it is.
 */
record TransientScope(Busctl manager, FilePath folder) {
  /** Holds the processes that no limit counts. */
  private static final String LEAF = "supervisor";

  private static final int MAX_PASSES = 100;

  /**
   * @param tasksMax the scope's TasksMax, as an unsigned number
   * @param controllers only those needed: cpuset, for one, would reset the processes' affinity
   */
  static TransientScope start(
      Busctl manager, FilePath slice, String tasksMax, List<String> controllers, List<Integer> pids)
      throws IOException {
    String name = "berm-" + Long.toHexString(ThreadLocalRandom.current().nextLong()) + ".scope";
    List<List<String>> properties =
        List.of(
            List.of("Description", "s", "Sandbox of Berm's process " + CurrentProcess.pid()),
            List.of("Slice", "s", unitName(slice)),
            List.of("CollectMode", "s", "inactive-or-failed"),
            List.of("TasksMax", "t", tasksMax),
            array("DelegateControllers", "as", controllers),
            array("PIDs", "au", pids));
    List<String> arguments = new ArrayList<>(List.of(name, "fail", "" + properties.size()));
    properties.forEach(arguments::addAll);
    arguments.add("0"); // auxiliary units
    if (manager.call("StartTransientUnit", "ssa(sv)a(sa(sv))", arguments).isEmpty()) {
      throw new IOException("it refused a scope");
    }
    FilePath folder = awaitMove(name, pids);
    evacuate(folder);
    return new TransientScope(manager, folder);
  }

  /** systemd escapes a cgroup's name with an underscore if an interface file could have it. */
  private static String unitName(FilePath slice) {
    String name = slice.name();
    return name.endsWith(".slice") ? name.substring(name.startsWith("_") ? 1 : 0) : "-.slice";
  }

  private static List<String> array(String property, String signature, List<?> items) {
    List<String> words = new ArrayList<>(List.of(property, signature, "" + items.size()));
    items.forEach(item -> words.add(item.toString()));
    return words;
  }

  /** The call only queues a job, for whose signal busctl cannot wait. */
  private static FilePath awaitMove(String name, List<Integer> pids) throws IOException {
    long deadline = System.nanoTime() + Busctl.PATIENCE.toNanos();
    while (deadline - System.nanoTime() > 0) {
      List<FilePath> cgroups =
          pids.stream().flatMap(pid -> SystemdUnit.cgroupOf(pid).stream()).toList();
      if (cgroups.size() < pids.size()) {
        throw new Errno(Errno.ESRCH);
      }
      if (cgroups.stream().allMatch(cgroup -> cgroup.name().equals(name))) {
        return cgroups.getFirst();
      }
      LockSupport.parkNanos(1_000_000);
    }
    throw new IOException("it did not start " + name);
  }

  /** Moves a cgroup's processes into a child, since v2 limits only the children of an empty one. */
  static void evacuate(FilePath cgroup) throws IOException {
    Files.createDirectories(cgroup.child(LEAF).nio());
    for (int pass = 0; pass < MAX_PASSES; pass++) { // a process may fork before it is moved
      List<String> pids = OsText.ofFile(cgroup.child("cgroup.procs")).lines().toList();
      if (pids.isEmpty()) {
        return;
      }
      for (String pid : pids) {
        try {
          Cgroups.write(cgroup.child(LEAF).child("cgroup.procs"), pid);
        } catch (Errno e) {
          if (e.number() != Errno.ESRCH) {
            throw e;
          }
        }
      }
    }
    throw new IOException("processes stay in " + cgroup);
  }

  /** Moves one more of Berm's processes in. */
  void attach(int pid) throws IOException {
    manager.call(
        "AttachProcessesToUnit", "ssau", List.of(folder.name(), "/" + LEAF, "1", "" + pid));
    if (!SystemdUnit.cgroupOf(pid).equals(Optional.of(folder.child(LEAF)))) {
      throw new IOException("systemd did not move a process into " + folder.name());
    }
  }
}
