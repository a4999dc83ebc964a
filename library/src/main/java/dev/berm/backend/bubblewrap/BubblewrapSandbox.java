package dev.berm.backend.bubblewrap;

import dev.berm.backend.GateTable;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.network.Listeners;
import dev.berm.os.Tty;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Furnished namespaces, as a boundary. */
public record BubblewrapSandbox(
    SandboxSpec spec, Namespaces space, Landlock landlock, Plan plan, Listeners entrances)
    implements SandboxHandle {
  @Override
  public ControlChannel init() {
    return space.init();
  }

  @Override
  public SyscallInterceptor interceptor() {
    return space.interceptor();
  }

  @Override
  public void confine(List<Fd> streams) {
    if (interceptor().gate().isEmpty()
        && plan.overlayRoots().control() == WriteControl.GATE
        && !spec.project().isHosted()) {
      GateTable table = new GateTable(spec.files(), plan, true);
      // Such a gate has nothing to ask a judge. Root owns the devices, which are the host's.
      if (table.makesCalls() || mayBeFiles(streams) || CurrentProcess.uid() == 0) {
        interceptor().use(new WriteGate(spec.project(), table, landlock));
      }
    }
    space.confine(landlock, streams);
  }

  /**
   * Only a gate keeps the command from changing the mode of a file behind a stream. A live
   * sandbox's streams are not known yet.
   */
  private static boolean mayBeFiles(List<Fd> streams) {
    for (Fd stream : streams) {
      if (!Tty.isTerminal(stream) && stream.hasPath() && !isOthersDevice(stream)) {
        return true;
      }
    }
    return streams.isEmpty();
  }

  @Override
  public void separateCommands() {
    landlock.describeSeparation(space.init());
  }

  @Override
  public Optional<LiveMounts> liveMounts() {
    return Optional.of(space.liveMounts());
  }

  @Override
  public List<Fd> cgroups() {
    return space.cgroups().entrances();
  }

  @Override
  public Set<Limit.Kind> reached() {
    return space.cgroups().reached();
  }

  @Override
  public void awaitEmpty() {
    space.awaitEmpty();
  }

  @Override
  public void close() {
    space.close();
  }

  private static boolean isOthersDevice(Fd stream) {
    try {
      Stat stat = Stat.of(stream);
      return stat.kind() == Stat.Kind.DEVICE && stat.owner() != CurrentProcess.uid();
    } catch (Errno e) {
      return false;
    }
  }
}
