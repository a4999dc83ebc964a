package dev.berm.backend.cgroup;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The service or scope that a process runs in. Each path is a cgroup's folder.
 *
 * @param top the root of the hierarchy
 * @param manager the top for a unit of the system manager, and otherwise user@UID.service
 * @param folder the unit's cgroup
 * @param leaf the process's cgroup, which a unit with delegation may have beneath its own
 */
record SystemdUnit(FilePath top, FilePath manager, FilePath folder, FilePath leaf) {
  private static final FilePath MOUNT = FilePath.of("/sys/fs/cgroup");

  /** PROC_PID_INIT_INO, the inode of the kernel's first PID namespace. */
  private static final Optional<String> FIRST_PID_NAMESPACE = Optional.of("pid:[4026531836]");

  /** Empty unless systemd manages cgroup v2, and knows Berm's processes by the same ids. */
  static Optional<SystemdUnit> current() {
    String pid = Integer.toString(CurrentProcess.pid());
    // hidepid hides process 1 from the user, and a container's systemd has another namespace.
    boolean sameIds =
        NoFollowFiles.readLink(FilePath.of("/proc/self")).equals(Optional.of(pid))
            && (NoFollowFiles.readLink(FilePath.of("/proc/self/ns/pid")).equals(FIRST_PID_NAMESPACE)
                || OsText.ofFile(FilePath.of("/proc/1/comm")).equals("systemd\n"));
    return sameIds && Stat.exists(MOUNT.child("cgroup.controllers"))
        ? cgroupOf(CurrentProcess.pid()).flatMap(leaf -> containing(leaf, MOUNT))
        : Optional.empty();
  }

  static Optional<FilePath> cgroupOf(int pid) {
    return CgroupTree.membership(OsText.ofFile(FilePath.of("/proc/" + pid + "/cgroup")), "")
        .map(path -> path.moved(FilePath.ROOT, MOUNT));
  }

  static Optional<SystemdUnit> containing(FilePath leaf, FilePath top) {
    FilePath manager = top;
    FilePath folder = top;
    for (String name : leaf.moved(top, FilePath.ROOT).names()) {
      folder = folder.child(name);
      if (name.startsWith("user@") && manager.equals(top)) {
        manager = folder;
      } else if (name.endsWith(".service") || name.endsWith(".scope")) {
        return Optional.of(new SystemdUnit(top, manager, folder, leaf));
      } else if (!name.endsWith(".slice")) {
        break;
      }
    }
    return Optional.empty();
  }

  String name() {
    return folder.name();
  }

  boolean isService() {
    return name().endsWith(".service");
  }

  boolean isOfSystem() {
    return manager.equals(top);
  }

  FilePath userManager(int uid) {
    return top.resolve("user.slice/user-" + uid + ".slice/user@" + uid + ".service");
  }

  /**
   * The nearest slice in which a user's scope can go, so that it stays under that slice's limits.
   * Root's scopes are the system manager's.
   */
  FilePath sliceFor(int uid) {
    if (uid == 0) {
      return (isOfSystem() ? folder : manager).parent();
    }
    return manager.equals(userManager(uid)) ? folder.parent() : userManager(uid).child("app.slice");
  }

  /** The interface files whose limits would no longer hold for a process that moved to a slice. */
  List<FilePath> limitsOutside(FilePath slice) {
    List<FilePath> files = new ArrayList<>();
    for (FilePath cgroup = leaf; !slice.within(cgroup); cgroup = cgroup.parent()) {
      files.addAll(CgroupTree.limitsOn(cgroup));
    }
    return files;
  }
}
