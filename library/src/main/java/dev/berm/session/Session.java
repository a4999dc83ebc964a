package dev.berm.session;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.Redactor;
import dev.berm.audit.RefusalFile;
import dev.berm.backend.Backend;
import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.ExitStatus;
import dev.berm.backend.SandboxSpec;
import dev.berm.config.MergedSettings;
import dev.berm.config.SavedApprovals;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Variable;
import dev.berm.network.KeyAgent;
import dev.berm.network.NetworkAudit;
import dev.berm.network.SandboxNetwork;
import dev.berm.os.Diagnostics;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.FilePolicy;
import dev.berm.policy.secret.SecretStore;
import dev.berm.session.control.ControlServer;
import dev.berm.session.trace.Tracer;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.gate.GateSession;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.hidden.RedactedFiles;
import dev.berm.workspace.journal.JournalSession;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * One sandbox from start to end. {@link #resolve} and {@link #run} list the steps of a run, and an
 * instance is what the {@link Workload} gets while the sandbox and its services are up.
 *
 * @param plan with the variables as a command gets them
 */
public record Session(
    ResolvedPolicy resolved,
    Plan plan,
    BuiltSandbox sandbox,
    AuditLog log,
    SecretStore secrets,
    NetworkAudit traffic,
    SandboxNetwork gateway,
    Optional<Tracer> tracer,
    Optional<GateSession> gate,
    HiddenFiles hidden,
    Diagnostics diagnostics) {

  /** Runs the request's command with Berm's own standard streams, terminal and signals. */
  public static RunResult runInForeground(
      HostEnvironment host, RunRequest request, Diagnostics diagnostics) {
    ResolvedPolicy resolved = resolve(host, request, diagnostics);
    List<String> command = ResumeLookup.withConversationId(resolved, request.command());
    Optional<String> continued =
        request
            .heldChanges(resolved.project())
            .or(() -> ResumeLookup.heldFor(resolved, command, diagnostics));
    return run(
        resolved,
        new ForegroundCommand(resolved, command),
        continued,
        request.trace(),
        diagnostics);
  }

  /** The steps up to the policy. A server and {@code berm learn} make their policies themselves. */
  public static ResolvedPolicy resolve(
      HostEnvironment host, RunRequest request, Diagnostics diagnostics) {
    Project project = Project.find(host, request.project());
    // Recovery comes first: a half-finished apply may include berm.toml.
    CrashRecovery.run(host, project, diagnostics);
    MergedSettings settings = request.loadTrustedSettings(host, project);
    Backend backend = Backends.of(settings);
    if (!request.command().isEmpty()) {
      backend.prefork(host); // the namespaces start while the disk is scanned
    }
    return ResolvedPolicy.of(host, project, settings, backend);
  }

  /**
   * The steps from the policy to the end. Shutdown is the reverse of each resource list: the
   * gateway closes before the write gate, the gate before its journal, and the sandbox before any
   * held change is read or applied.
   *
   * @param continued names the held changes to continue on
   */
  public static RunResult run(
      ResolvedPolicy resolved,
      Workload workload,
      Optional<String> continued,
      boolean trace,
      Diagnostics diagnostics) {
    Project project = resolved.project();
    FilePolicy files = resolved.policy().files();
    files.prepareForRun();
    SecretStore secrets = resolved.openSecrets();
    List<String> command = workload.command(secrets);

    // Open the log. From here on, a failure is its last event.
    try (AuditLog log = openLog(resolved, secrets, command)) {
      try (WorkspaceSession workspace = new WorkspaceSession(resolved, log.id(), continued)) {
        Backends.requireSupport(resolved, trace);
        AgentSession agents = AgentSession.prepare(resolved, workspace, secrets);
        NetworkAudit traffic = new NetworkAudit(log);
        EnforcementReport enforcement = new EnforcementReport();
        Optional<Tracer> tracer;
        ExitStatus status;

        // Plan, and start the sandbox.
        try (RefusalFile refusals = new RefusalFile(project);
            RedactedFiles redacted = new RedactedFiles(project, files);
            NetworkSetup network = NetworkSetup.of(resolved);
            BuiltSandbox sandbox =
                planAndBuild(resolved, workspace, refusals, redacted, network, enforcement)) {
          PlanReport report = new PlanReport(resolved, sandbox, network, enforcement);
          report.requireLimits();
          Plan plan = sandbox.plan();
          resolved.writeHomeFiles(plan.privateHome(), secrets, diagnostics);
          log.onFailure(sandbox::kill);
          log.record("plan", report.toJson());
          report.warnings().forEach(diagnostics::report);

          // Start the services.
          agents.startLoginSync();
          traffic.onRefusal(refusals::add);
          tracer = newTracer(resolved, plan, trace, log, secrets, refusals);
          tracer.ifPresent(sandbox::intercept);
          workspace.begin(plan, log.redact(command), diagnostics);
          try (Tracer _ = tracer.orElse(null);
              HiddenFiles hidden =
                  HiddenFiles.start(project, files, plan, sandbox.liveMounts(), diagnostics);
              JournalSession _ = workspace.startJournal(sandbox, command, log, diagnostics);
              GateSession gate =
                  workspace.startGate(sandbox, hidden, redacted, refusals, log, diagnostics);
              SandboxNetwork gateway = network.start(sandbox.listeners(), secrets, traffic)) {
            redacted.follow(hidden, sandbox.liveMounts(), diagnostics);

            // Run the command. The services and then the sandbox stop when it returns.
            status =
                workload.run(
                    new Session(
                        resolved,
                        forCommands(plan, secrets, log),
                        sandbox,
                        log,
                        secrets,
                        traffic,
                        gateway,
                        tracer,
                        Optional.ofNullable(gate),
                        hidden,
                        diagnostics));
          }
        } catch (IOException e) {
          throw new BermException(
              "connect the sandbox to the terminal and the gateway",
              e,
              "close some programs, then run: berm doctor");
        } finally {
          agents.stopLoginSync();
          workspace.end(log, diagnostics);
        }

        // Save what the agents wrote, and close the log.
        agents.finish(diagnostics);
        Optional<String> changed = workspace.summarize();
        RunResult result =
            RunResult.of(resolved, workload, command, log.id(), status, traffic, tracer, changed);
        log.recordExit(result.exitEvent());
        return result;
      } catch (BermException e) {
        log.recordExit(Json.object("status", e.status(), "error", e.getMessage()));
        throw e;
      }
    }
  }

  /** Builds and confines a sandbox, runs nothing in it, and reports what it enforced. */
  public static PlanReport dryRun(ResolvedPolicy resolved, String name) {
    resolved.policy().files().prepareForRun();
    EnforcementReport enforcement = new EnforcementReport();
    try (WorkspaceSession workspace = new WorkspaceSession(resolved, name, Optional.empty());
        RefusalFile refusals = new RefusalFile(resolved.project());
        RedactedFiles redacted = new RedactedFiles(resolved.project(), resolved.policy().files());
        NetworkSetup network = NetworkSetup.of(resolved);
        BuiltSandbox sandbox =
            planAndBuild(resolved, workspace, refusals, redacted, network, enforcement)) {
      sandbox.confine(List.of());
      return new PlanReport(resolved, sandbox, network, enforcement);
    }
  }

  private static AuditLog openLog(
      ResolvedPolicy resolved, SecretStore secrets, List<String> command) {
    Map<String, String> variables = new HashMap<>(resolved.host().variables());
    variables.putAll(resolved.policy().settings().variables());
    AuditLog log =
        AuditLog.create(resolved.host(), new Redactor(secrets::replaceWithPlaceholders, variables));
    try {
      log.record(
          "start",
          Json.object(
              "run", log.id(),
              "project", resolved.project().root(),
              "command", command,
              "uid", CurrentProcess.uid()));
      return log;
    } catch (RuntimeException e) {
      log.close();
      throw e;
    }
  }

  private static BuiltSandbox planAndBuild(
      ResolvedPolicy resolved,
      WorkspaceSession workspace,
      RefusalFile refusals,
      RedactedFiles redacted,
      NetworkSetup network,
      EnforcementReport enforcement) {
    try {
      Plan plan =
          refusals.addTo(network.addTo(redacted.addTo(resolved.plan(), resolved.backend())));
      SandboxSpec spec =
          Backends.spec(resolved, plan, workspace.overlays(), network.agents(), enforcement);
      return new BuiltSandbox(resolved.backend().build(spec));
    } finally {
      // The mounts stay usable, and no other sandbox can reach these files by path.
      network.agents().forEach(KeyAgent::unlink);
      refusals.unlink();
    }
  }

  private static Optional<Tracer> newTracer(
      ResolvedPolicy resolved,
      Plan plan,
      boolean trace,
      AuditLog log,
      SecretStore secrets,
      RefusalFile refusals) {
    EffectivePolicy policy = resolved.policy();
    FilePath home = resolved.host().home();
    return trace || !policy.commands().isEmpty()
        ? Optional.of(new Tracer(policy, plan, home, trace, log, secrets, refusals))
        : Optional.empty();
  }

  /** Replaces secrets with their placeholders, and adds the run's id. */
  private static Plan forCommands(Plan plan, SecretStore secrets, AuditLog log) {
    SortedMap<String, Variable> concealed = new TreeMap<>(plan.variables());
    concealed.replaceAll(
        (_, old) -> new Variable(secrets.replaceWithPlaceholders(old.value()), old.rule()));
    return plan.withVariables(concealed)
        .plus(List.of(), secrets.variables())
        .with(Map.of("BERM_RUN", log.id()));
  }

  /** Lets other processes steer the run. The action that stops it may take its time. */
  public ControlServer listen(Runnable stop) {
    return ControlServer.start(
        resolved.host(),
        log,
        () -> gateway.ruleEditor(new SavedApprovals(resolved.host(), resolved.project())),
        stop,
        diagnostics);
  }
}
