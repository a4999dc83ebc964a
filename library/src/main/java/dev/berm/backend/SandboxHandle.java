package dev.berm.backend;

import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Fd;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.network.Listeners;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What a backend has built. Everything inside ends when the first process's channel closes. */
public interface SandboxHandle extends AutoCloseable {
  /** To the first process, which starts commands and reports on them. */
  ControlChannel init();

  /** The plan as it was built, with the variables that commands need here. */
  Plan plan();

  Listeners entrances();

  /** Handlers are added only where the backend does not refuse {@code Feature#TRACE}. */
  SyscallInterceptor interceptor();

  default Optional<WriteGate> gate() {
    return interceptor().gate();
  }

  /** Applies the last restrictions. The streams are those that a single command will be given. */
  void confine(List<Fd> streams);

  /** After {@link #confine}: keeps the commands of a live sandbox from tracing each other. */
  void separateCommands();

  /** Empty where the mounts cannot change once the sandbox runs. */
  default Optional<LiveMounts> liveMounts() {
    return Optional.empty();
  }

  /** Both ends of a new terminal, where the first process could not open them itself. */
  default List<Fd> terminal() throws IOException {
    return List.of();
  }

  /** The files by which a command joins its cgroups. */
  default List<Fd> cgroups() {
    return List.of();
  }

  /** The limits that have been met so far, besides those that the first process reports. */
  default Set<Limit.Kind> reached() {
    return Set.of();
  }

  /** Whether a command has a process id on the host that Berm can learn. */
  default boolean showsProcesses() {
    return true;
  }

  /** Waits until nothing runs inside. The channel has closed by then. */
  void awaitEmpty();

  @Override
  void close();

  /** Whether a command can kill the first process, which a process namespace would prevent. */
  default boolean exposesParent() {
    return false;
  }
}
