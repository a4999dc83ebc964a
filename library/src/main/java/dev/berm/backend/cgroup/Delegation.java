package dev.berm.backend.cgroup;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Gets a subtree by the rules of systemd's CGROUP_DELEGATION.md: in Berm's own unit if that has
 * Delegate=yes, and otherwise in a new scope.
 */
final class Delegation {
  /** The launcher sets it. A program that uses the library is never moved. */
  private static final boolean OWNS_PROCESS = Boolean.getBoolean("berm.ownsProcess");

  private static final String INFINITY = Long.toUnsignedString(-1);

  private final int uid = CurrentProcess.uid();
  private final SystemdUnit unit;
  private final Busctl system;
  private final Busctl user;

  Delegation(SystemdUnit unit, FilePath busctl) {
    this.unit = unit;
    system = new Busctl(busctl, Busctl.SYSTEM_BUS);
    user = new Busctl(busctl, Busctl.userBus(uid));
  }

  /** The pids are those of the processes whose children will join the sandbox's cgroup. */
  Subtree obtain(List<String> controllers, List<Integer> pids) {
    FilePath parent = unit.leaf().parent();
    if (parent.within(unit.folder())
        && isWritable(parent)
        && OsText.ofFile(parent.child("cgroup.procs")).isEmpty()
        && CgroupTree.limitsOn(unit.leaf()).isEmpty()) {
      return new Subtree.InOwnUnit(parent, unit.name());
    }
    Optional<Subtree> noScope = obstacleToScope().map(Subtree.Unavailable::new);
    if (noScope.isPresent() && !isWritable(unit.folder())) {
      return noScope.get();
    }
    try {
      return ask(noScope, controllers, pids);
    } catch (IOException e) {
      return new Subtree.Unavailable(
          "systemd gave none (%s); check it with \"systemctl %sstatus\""
              .formatted(BermException.reason(e), noScope.isEmpty() && uid != 0 ? "--user " : ""));
    }
  }

  private Subtree ask(Optional<Subtree> noScope, List<String> controllers, List<Integer> pids)
      throws IOException {
    FilePath slice = unit.sliceFor(uid);
    List<FilePath> limits = unit.limitsOutside(slice);
    String tasksMax = INFINITY;
    if (limits.stream().anyMatch(Delegation::isPidsMax)) {
      // Nearly every unit has DefaultTasksMax. That is no limit of Berm's, and the scope gets it
      // too.
      String usual = ownManager().orElse(system).managerProperty("DefaultTasksMax");
      limits.removeIf(file -> isPidsMax(file) && OsText.ofFile(file).strip().equals(usual));
      tasksMax = usual;
    }
    Optional<String> restriction =
        limits.stream().findFirst().map(file -> file.name() + " of " + file.parent().name());

    // A login's or a terminal's scope is not worth the question.
    if (ownManager().isPresent() && (unit.isService() || restriction.isPresent())) {
      Map<String, String> properties = ownProperties(ownManager().get());
      if (mayEvacuate(properties)) {
        TransientScope.evacuate(unit.folder());
        return new Subtree.InOwnUnit(unit.folder(), unit.name());
      }
      if (!"auto".equals(properties.get("DevicePolicy"))
          || !"0".equals(properties.get("DeviceAllow"))) {
        restriction = Optional.of("device policy of " + unit.name());
      }
    }
    if (restriction.isPresent()) {
      return new Subtree.Restricted(
          "in one of its own the sandbox would escape the "
              + restriction.get()
              + "; "
              + delegate());
    }
    return noScope.isPresent()
        ? noScope.get()
        : new Subtree.InScope(
            TransientScope.start(uid == 0 ? system : user, slice, tasksMax, controllers, pids));
  }

  private Optional<String> obstacleToScope() {
    FilePath bus = (uid == 0 ? system : user).socket();
    // A user manager stops at the last logout, and would take the sandbox of a service with it.
    if (uid != 0
        && !unit.leaf().within(unit.userManager(uid).parent())
        && !Stat.exists(
            FilePath.of("/var/lib/systemd/linger/" + System.getProperty("user.name")))) {
      return Optional.of(
          unit.name()
              + " is no session of yours; "
              + (unit.isService() ? delegate() : "run \"loginctl enable-linger\""));
    }
    return Stat.exists(bus)
        ? Optional.empty()
        : Optional.of(
            "systemd has no bus at "
                + bus
                + "; install "
                + (uid == 0 ? "dbus" : "dbus-user-session")
                + " and log in again");
  }

  private String delegate() {
    return "give "
        + unit.name()
        + " Delegate=yes"
        + (OWNS_PROCESS
            ? " (and, with Type=oneshot, a DelegateSubgroup)"
            : " and a DelegateSubgroup");
  }

  /** Empty under sudo, where the unit is of another user's manager. */
  private Optional<Busctl> ownManager() {
    return unit.isOfSystem()
        ? Optional.of(system)
        : unit.manager().equals(unit.userManager(uid)) ? Optional.of(user) : Optional.empty();
  }

  private Map<String, String> ownProperties(Busctl manager) throws IOException {
    List<String> names = new ArrayList<>(List.of("Delegate", "DevicePolicy", "DeviceAllow"));
    if (unit.isService()) {
      names.addAll(List.of("Type", "MainPID"));
    }
    return manager.ownProperties(unit.isService() ? "Service" : "Scope", names);
  }

  /**
   * systemd starts each ExecStart in the unit's own cgroup, which fails with EBUSY once that has
   * controllers for children. So none may be yet to come.
   */
  private boolean mayEvacuate(Map<String, String> properties) {
    return OWNS_PROCESS
        && unit.leaf().equals(unit.folder())
        && isWritable(unit.folder())
        && "true".equals(properties.get("Delegate"))
        && !"oneshot".equals(properties.get("Type"))
        && !"0".equals(properties.get("MainPID"));
  }

  private static boolean isPidsMax(FilePath file) {
    return file.name().equals("pids.max");
  }

  private static boolean isWritable(FilePath cgroup) {
    return Files.isWritable(cgroup.child("cgroup.procs").nio());
  }
}
