package dev.berm.backend;

import dev.berm.audit.AuditLog;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.network.Listeners;
import dev.berm.network.SocketPlacement;
import dev.berm.os.Diagnostics;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What a backend implements for one sandbox. Only {@link BuiltSandbox} and {@link RunningSandbox}
 * call it, and their types fix the order. Everything inside ends when init's channel closes.
 */
public interface SandboxHandle extends AutoCloseable {
  /** How the sandbox's processes relate to the host's. */
  enum PidNamespace {
    /** Beneath the host's, so Berm can learn a command's id, and no command can kill init. */
    NESTED,
    /** The host's own, so a command can kill its parent. */
    HOST,
    /** Berm cannot learn a command's id. */
    OPAQUE
  }

  /** The channel to init, which starts commands and reports on them. */
  ControlChannel init();

  /** The plan as it was built, with the variables that commands need here. */
  Plan plan();

  Listeners listeners();

  /** Handlers are added only where the backend does not refuse {@code Feature#TRACE}. */
  SyscallInterceptor interceptor();

  default Optional<WriteGate> gate() {
    return interceptor().gate();
  }

  /**
   * Applies the last restrictions.
   *
   * @param streams those that a single command will be given
   * @param separateCommands whether to keep the commands from tracing each other
   */
  void confine(List<Fd> streams, boolean separateCommands);

  /** Starts any container engine when a command first uses it. */
  default void serveContainers(
      RunningSandbox sandbox, Plan plan, AuditLog log, Diagnostics diagnostics) {}

  default PidNamespace pidNamespace() {
    return PidNamespace.NESTED;
  }

  /** Empty where the mounts cannot change once the sandbox runs. */
  default Optional<LiveMounts> liveMounts() {
    return Optional.empty();
  }

  /** Empty where the backend refuses {@code Feature#UNIX_SOCKETS}. */
  default Optional<SocketPlacement> socketPlacement() {
    return Optional.empty();
  }

  /** Empty where a running sandbox can be granted no further file. */
  default Optional<LiveView> liveView() {
    return Optional.empty();
  }

  /** Both ends of a new terminal, where init cannot open them itself. */
  default List<Fd> terminal() throws IOException {
    return List.of();
  }

  /** The cgroup.procs files to which a command writes itself. */
  default List<Fd> cgroups() {
    return List.of();
  }

  /** The cgroup of v2 that holds the commands, and not init. */
  default Optional<FilePath> unifiedCgroup() {
    return Optional.empty();
  }

  /** The limits that the cgroups have enforced so far. Init reports the others. */
  default Set<Limit.Kind> reached() {
    return Set.of();
  }

  /** A command's folder and variables, where paths differ inside. */
  default Plan forCommand(Plan command) {
    return command;
  }

  /** Waits until nothing runs inside. The channel has closed by then. */
  void awaitEmpty();

  @Override
  void close();
}
