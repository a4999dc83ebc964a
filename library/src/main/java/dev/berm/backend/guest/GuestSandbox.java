package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.ResourceLimiter;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.Fd;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.network.Listeners;
import dev.berm.os.Diagnostics;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A guest that is ready to be confined.
 *
 * @param afterConfinement what has to wait, since init starts no process until then
 * @param landlock the guest's own, which restricts sockets and separates commands
 * @param root whether commands keep every privilege that the guest has
 */
record GuestSandbox(
    Guest guest,
    GuestLaunch launch,
    Plan plan,
    ResourceLimiter limiter,
    Landlock landlock,
    boolean root,
    List<Runnable> afterConfinement)
    implements SandboxHandle {
  @Override
  public ControlChannel init() {
    return launch.init;
  }

  @Override
  public Plan forCommand(Plan command) {
    return launch.inPlace.isPresent() ? launch.inPlace.get().forCommand(command) : command;
  }

  @Override
  public Listeners listeners() {
    return launch.listeners();
  }

  @Override
  public SyscallInterceptor interceptor() {
    return launch.interceptor;
  }

  @Override
  public void confine(List<Fd> streams, boolean separateCommands) {
    ControlChannel init = launch.init;
    try {
      if (landlock.abi() == 0) {
        init.send(List.of(), "skip-confinement", root ? "everything" : "landlock");
      } else if (launch.inPlace.isPresent()) {
        launch.inPlace.get().addRules(init, landlock);
      } else {
        landlock.addSocketRules(init);
      }
      if (!root) {
        SeccompFilter.apply(init, launch.cpu(), limiter.usesAffinity(), List.of());
      }
      limiter.watch(root ? List.of() : plan().mounts());
    } catch (IOException e) {
      throw new BermException("confine the guest", e, "choose a runtime with seccomp filters");
    }
    interceptor().prepare(init);
    if (separateCommands && landlock.abi() > 0) {
      landlock.addSeparationRules(init);
    }
    afterConfinement.forEach(Runnable::run);
  }

  @Override
  public void serveContainers(
      RunningSandbox sandbox, Plan built, AuditLog log, Diagnostics diagnostics) {
    // Not the built plan, which has the proxy variables: the engine's connections are redirected.
    launch
        .engine()
        .ifPresent(engine ->
            afterConfinement.add(
                () -> engine.serveContainers(guest, sandbox, plan, log, diagnostics)));
  }

  @Override
  public Optional<LiveMounts> liveMounts() {
    return launch.engine().flatMap(GuestEngine::liveMounts);
  }

  @Override
  public Optional<WriteGate> gate() {
    return launch.engine().flatMap(GuestEngine::gate).or(interceptor()::gate);
  }

  @Override
  public PidNamespace pidNamespace() {
    return PidNamespace.OPAQUE;
  }

  @Override
  public Set<Limit.Kind> reached() {
    return launch.engine().map(GuestEngine::reached).orElse(Set.of());
  }

  @Override
  public void awaitEmpty() {
    launch.stop();
  }

  @Override
  public void close() {
    launch.release();
  }
}
