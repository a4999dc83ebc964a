package dev.berm.backend.bubblewrap;

import dev.berm.backend.Boundary;
import dev.berm.backend.Channel;
import dev.berm.backend.GateTable;
import dev.berm.backend.Interceptor;
import dev.berm.backend.Landlock;
import dev.berm.backend.LiveMounts;
import dev.berm.backend.WriteGate;
import dev.berm.network.Entrances;
import dev.berm.plan.Plan;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Key;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Self;
import dev.berm.sys.Stat;
import dev.berm.sys.Tty;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Furnished namespaces, as a boundary. */
public record Enclosure(Namespaces space, Landlock landlock, Plan plan, Entrances entrances)
    implements Boundary {
  @Override
  public Channel init() {
    return space.init();
  }

  @Override
  public Interceptor interceptor() {
    return space.interceptor();
  }

  @Override
  public void confine(List<Fd> streams) {
    if (interceptor().gate().isEmpty()
        && plan.policy().files().holding().control() == WriteControl.GATE
        && !plan.project().isHosted()) {
      GateTable table = new GateTable(plan, true);
      // Such a gate has nothing to ask a judge. Root owns the devices, which are the host's.
      if (table.makesCalls() || mayBeFiles(streams) || Self.uid() == 0) {
        interceptor().use(new WriteGate(plan.project(), table, landlock));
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
  public Set<Key> reached() {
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
      return stat.kind() == Stat.Kind.DEVICE && stat.owner() != Self.uid();
    } catch (Errno e) {
      return false;
    }
  }
}
