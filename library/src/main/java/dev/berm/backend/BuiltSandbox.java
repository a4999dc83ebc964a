package dev.berm.backend;

import dev.berm.audit.AuditLog;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Fd;
import dev.berm.core.plan.Plan;
import dev.berm.network.Listeners;
import dev.berm.network.SocketPlacement;
import dev.berm.os.Diagnostics;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * A sandbox that is built but not yet confined, so it can start no command. Closing it ends every
 * process inside.
 */
public final class BuiltSandbox implements AutoCloseable {
  private final SandboxHandle handle;
  private final Plan plan;

  public BuiltSandbox(SandboxHandle handle) {
    this.handle = handle;
    this.plan = handle.plan().with(handle.listeners().variables());
  }

  /** The plan as it was built, with the variables that commands need in this sandbox. */
  public Plan plan() {
    return plan;
  }

  /** The same, with the folder and the variables as a command sees them. */
  public Plan planInside() {
    return handle.forCommand(plan);
  }

  public Listeners listeners() {
    return handle.listeners();
  }

  public void intercept(SyscallInterceptor.Handler handler) {
    handle.interceptor().add(handler);
  }

  /** Empty where the mounts cannot change once the sandbox runs. */
  public Optional<LiveMounts> liveMounts() {
    return handle.liveMounts();
  }

  public Optional<SocketPlacement> socketPlacement() {
    return handle.socketPlacement();
  }

  /** Empty where a running sandbox can be granted no further file. */
  public Optional<LiveView> liveView() {
    return handle.liveView();
  }

  public Optional<WriteGate> gate() {
    return handle.gate();
  }

  /** Starts any container engine when a command first uses it, by when the sandbox is confined. */
  public void serveContainers(Plan forCommands, AuditLog log, Diagnostics diagnostics) {
    handle.serveContainers(new RunningSandbox(handle), forCommands, log, diagnostics);
  }

  /** A new terminal inside the sandbox. The first end is the master. */
  public Fd.Pair terminal() throws IOException {
    return SandboxJob.terminal(handle.init(), handle);
  }

  /** For one command, which will be given these streams. */
  public RunningSandbox confine(List<Fd> streams) {
    handle.confine(streams, false);
    return new RunningSandbox(handle);
  }

  /** For many commands, which cannot trace each other or open each other's streams. */
  public RunningSandbox confineForCalls() {
    handle.confine(List.of(), true);
    return new RunningSandbox(handle);
  }

  /** Ends every process inside. Any thread may call this. */
  public void kill() {
    handle.init().hangUp();
  }

  @Override
  public void close() {
    handle.close();
    listeners().close();
  }
}
