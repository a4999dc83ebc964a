package dev.berm.session;

import dev.berm.audit.AuditLog;
import dev.berm.config.SavedApprovals;
import dev.berm.core.plan.Plan;
import dev.berm.network.NetworkAudit;
import dev.berm.network.SandboxNetwork;
import dev.berm.os.Diagnostics;
import dev.berm.policy.secret.SecretStore;
import dev.berm.session.control.ControlServer;
import dev.berm.session.trace.Tracer;
import dev.berm.workspace.gate.GateSession;
import dev.berm.workspace.hidden.HiddenFiles;
import java.util.Optional;

/**
 * A sandbox that is built and connected, with all that supervises it.
 *
 * @param plan the stage's, with the variables as a command gets them
 */
public record SessionServices(
    ResolvedPolicy setup,
    PreparedSandbox stage,
    Plan plan,
    AuditLog log,
    SecretStore vault,
    NetworkAudit traffic,
    SandboxNetwork gateway,
    Optional<Tracer> tracer,
    Optional<GateSession> gate,
    HiddenFiles hidden,
    Diagnostics diagnostics) {

  /** Lets other processes steer the run. The action that stops it may take its time. */
  public ControlServer listen(Runnable stop) {
    return ControlServer.start(
        setup.host(),
        log,
        () -> gateway.steering(new SavedApprovals(setup.host(), setup.project())),
        stop,
        diagnostics);
  }
}
