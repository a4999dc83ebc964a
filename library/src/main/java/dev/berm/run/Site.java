package dev.berm.run;

import dev.berm.audit.AuditLog;
import dev.berm.control.ControlServer;
import dev.berm.gate.GateSession;
import dev.berm.hidden.HiddenFiles;
import dev.berm.network.Gateway;
import dev.berm.network.Traffic;
import dev.berm.plan.Plan;
import dev.berm.secret.Vault;
import dev.berm.settings.KeptAnswers;
import dev.berm.trace.Tracer;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A sandbox that is built and connected, with all that supervises it.
 *
 * @param plan the stage's, with the variables as a command gets them
 */
public record Site(
    Setup setup,
    Stage stage,
    Plan plan,
    AuditLog log,
    Vault vault,
    Traffic traffic,
    Gateway gateway,
    Optional<Tracer> tracer,
    Optional<GateSession> gate,
    HiddenFiles hidden,
    Consumer<String> warn) {

  /** Lets other processes steer the run. The action that stops it may take its time. */
  public ControlServer listen(Runnable stop) {
    return ControlServer.start(
        setup.host(),
        log,
        () -> gateway.steering(new KeptAnswers(setup.host(), setup.project())),
        stop,
        warn);
  }
}
