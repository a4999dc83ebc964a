package dev.berm.backend.guest;

import dev.berm.audit.AuditLog;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.os.Diagnostics;
import java.util.Optional;
import java.util.Set;

/** What runs a guest: a container engine's client, runsc or QEMU. */
public interface GuestEngine {
  /** Returns once nothing runs in the guest. If {@code clean}, the guest has reported that. */
  void stop(boolean clean);

  /** The processor for which the seccomp filter is compiled. */
  default SeccompFilter.Machine cpu() {
    return SeccompFilter.Machine.current();
  }

  /** The write gate of the sandbox around the guest's file server. */
  default Optional<WriteGate> gate() {
    return Optional.empty();
  }

  /** The limits that the engine's processes have reached on the host. */
  default Set<Limit.Kind> reached() {
    return Set.of();
  }

  /** The mounts under the guest's file server, if Berm can change them. */
  default Optional<LiveMounts> liveMounts() {
    return Optional.empty();
  }

  /** Starts any container engine in the guest when a command first uses it. */
  default void serveContainers(
      Guest guest, RunningSandbox sandbox, Plan plan, AuditLog log, Diagnostics diagnostics) {}

  /** Called once, after {@link #stop}. */
  void close();
}
