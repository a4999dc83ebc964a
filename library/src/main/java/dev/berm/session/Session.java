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
import dev.berm.backend.WorkspaceSender;
import dev.berm.backend.WriteGate;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Variable;
import dev.berm.git.format.Repository;
import dev.berm.network.GrantContext;
import dev.berm.network.KeyAgent;
import dev.berm.network.NetworkAudit;
import dev.berm.network.SandboxNetwork;
import dev.berm.os.Diagnostics;
import dev.berm.os.StepTimer;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.secret.SecretStore;
import dev.berm.policy.toolchain.NpmPrefix;
import dev.berm.session.control.ControlServer;
import dev.berm.session.remedy.DockerSocket;
import dev.berm.session.remedy.MissedFiles;
import dev.berm.session.remedy.PrivateWrites;
import dev.berm.session.remedy.Remedies;
import dev.berm.session.trace.Tracer;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.hidden.RedactedFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * One sandbox from start to end. {@link #run} lists the steps of a run, and an instance is what the
 * {@link Workload} gets while the sandbox and its services are up.
 *
 * @param resolved the policy at launch
 * @param plan that of the launch, with the variables as a command gets them
 * @param files the file rules and the mounts as they are now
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
    FileServices fileServices,
    FileGrants files,
    GrantServices grants,
    Remedies remedies,
    Diagnostics diagnostics) {

  /**
   * Every step of a run. Shutdown is the reverse of each resource list: the gateway closes before
   * the write gate, and the sandbox before any held change is read or applied.
   *
   * @param newWorkload takes the policy and the request's command
   */
  public static RunResult run(
      HostEnvironment host,
      RunRequest request,
      BiFunction<ResolvedPolicy, List<String>, Workload> newWorkload,
      Diagnostics diagnostics) {
    // Find the policy, unless the request brings one.
    StepTimer.done("read the command line");
    ResolvedPolicy resolved = request.resolved().orElse(null);
    List<String> words = request.command();
    if (resolved == null) {
      Project project = request.findProject(host, diagnostics);
      CrashRecovery.run(host, project, diagnostics); // first: half an apply may include berm.toml
      StepTimer.done("find the project");
      MergedSettings settings = request.loadSettings(host, project);
      settings.requireTrust(project); // before a backend or a toolchain runs any program outside
      StepTimer.done("read the settings");
      Backend backend = Backends.of(settings);
      HostEnvironment inProject = request.hostIn(host, project);
      if (!words.isEmpty()) {
        // The namespaces or the login start while the disk is scanned.
        backend.prefork(host, settings.switchedOn(PolicyKey.CONTAINERS).isPresent());
        Backends.connectEarly(backend, inProject, project, settings);
      }
      resolved = ResolvedPolicy.of(inProject, project, settings, backend);
    }
    Project project = resolved.project();
    FilePolicy files = resolved.policy().files();
    files.prepareForRun();
    SecretStore secrets = resolved.openSecrets();
    StepTimer.done("open the secrets");

    // Find the conversation to resume, which may have begun outside.
    AgentSession.syncHistory(resolved.agentFolders(), secrets, diagnostics);
    Optional<String> continued = Optional.empty();
    if (request.resolved().isEmpty()) {
      words = ResumeLookup.withConversationId(resolved, words);
      continued = ResumeLookup.heldFor(resolved, request.continued(), words, diagnostics);
    }
    Workload workload = newWorkload.apply(resolved, words);
    List<String> command = workload.command(secrets);
    StepTimer.done("find the conversation");

    // Open the log. From here on, a failure is its last event.
    try (AuditLog log = openLog(resolved, secrets, command)) {
      try (WorkspaceSession workspace = new WorkspaceSession(resolved, log.id(), continued)) {
        Backends.requireSupport(resolved, request.trace());
        StepTimer.done("open the log");
        AgentSession agents = AgentSession.prepare(resolved, workspace, secrets);
        StepTimer.done("prepare the agents");
        NetworkAudit traffic = new NetworkAudit(log);
        EnforcementReport enforcement = new EnforcementReport();
        Consumer<WriteGate> attachJournal =
            gate -> workspace.attachJournal(gate, command, log, diagnostics);
        Remedies remedies = new Remedies(resolved, request, log, traffic);
        Session session;
        MissedFiles missed;
        ExitStatus status;

        // Plan, and start the sandbox.
        try (RefusalFile refusals = new RefusalFile(project);
            RedactedFiles redacted = new RedactedFiles(project, files);
            NetworkSetup network = NetworkSetup.of(resolved);
            BuiltSandbox sandbox =
                planAndStart(
                    resolved,
                    words,
                    workspace,
                    workspace.sender(secrets, diagnostics),
                    refusals,
                    redacted,
                    network,
                    enforcement,
                    attachJournal)) {
          StepTimer.done("build the sandbox");
          PlanReport report = new PlanReport(resolved, sandbox, network, enforcement);
          report.requireLimits();
          Plan plan = sandbox.plan();
          if (!workspace.isCopied()) {
            resolved.writeHomeFiles(plan.privateHome(), secrets, diagnostics);
          }
          log.onFailure(sandbox::kill);
          report.announce(log, diagnostics);
          StepTimer.done("record the plan");

          // Start the services.
          agents.startLoginSync();
          traffic.onRefusal(refusals::add);
          Optional<Tracer> tracer =
              newTracer(resolved, plan, request.trace(), log, secrets, refusals);
          tracer.ifPresent(sandbox::intercept);
          sandbox.gate().ifPresent(attachJournal);
          workspace.begin(plan, log.redact(command), diagnostics);
          StepTimer.done("begin the journal");
          try (Tracer _ = tracer.orElse(null);
              FileServices fileServices =
                  FileServices.start(
                      resolved, sandbox, workspace, redacted, refusals, log, diagnostics);
              FileGrants paths =
                  new FileGrants(
                      resolved,
                      sandbox,
                      fileServices.hidden(),
                      redacted,
                      fileServices.gate(),
                      remedies::restart,
                      diagnostics);
              SandboxNetwork gateway =
                  network.start(
                      sandbox.listeners(),
                      grantContext(resolved, sandbox, paths),
                      secrets,
                      traffic)) {
            redacted.follow(fileServices.hidden(), sandbox.liveMounts(), diagnostics);
            paths.onChange((rules, _) -> {
              secrets.useRules(rules);
              gateway.noteRules(rules);
            });
            tracer.ifPresent(tracing -> paths.onChange(tracing::update));

            PrivateWrites privateWrites = new PrivateWrites(resolved.host(), project, plan, log);

            // Run the command. The services and then the sandbox stop when it returns.
            try (GrantServices grants =
                GrantServices.start(
                    resolved, paths, gateway, remedies, refusals, log, diagnostics)) {
              new RequestProgram(resolved).serve(grants.requests(), sandbox);
              session =
                  new Session(
                      resolved,
                      forCommands(resolved, sandbox, secrets, log),
                      sandbox,
                      log,
                      secrets,
                      traffic,
                      gateway,
                      tracer,
                      fileServices,
                      paths,
                      grants,
                      remedies,
                      diagnostics);
              sandbox.serveContainers(session.plan(), log, diagnostics);
              StepTimer.done("start the services");
              status = workload.run(session);
              StepTimer.done("run the command");
            }
            missed = MissedFiles.take(session, request.command(), status.status() != 0);
            privateWrites.report(paths.plan(), sandbox.liveMounts(), diagnostics);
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
        StepTimer.done("stop the sandbox");
        Optional<String> changed = workspace.summarize();
        Remedies.Advice advice = remedies.afterRun(session, missed, status.status() != 0);
        RunResult result =
            RunResult.of(resolved, workload, log.id(), status, traffic, advice, changed);
        log.recordExit(result.exitEvent());
        StepTimer.done("sum up the run");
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
            planAndStart(
                resolved,
                List.of(),
                workspace,
                workspace::sendOutline,
                refusals,
                redacted,
                network,
                enforcement,
                _ -> {})) {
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
    Project project = resolved.project();
    try {
      Optional<Repository> repository = Repository.at(project.root());
      log.record(
          "start",
          Json.object(
              "run",
              log.id(),
              "project",
              project.root(),
              "checkout",
              project.link().isPresent() ? project.checkout() : null,
              "worktree",
              project.workTreeName().orElse(null),
              "branch",
              repository.isPresent() ? repository.get().branch().orElse(null) : null,
              "command",
              command,
              "uid",
              CurrentProcess.uid()));
      return log;
    } catch (RuntimeException e) {
      log.close();
      throw e;
    }
  }

  /** One step, since the files that the plan names must be unlinked whichever half fails. */
  private static BuiltSandbox planAndStart(
      ResolvedPolicy resolved,
      List<String> command,
      WorkspaceSession workspace,
      WorkspaceSender sender,
      RefusalFile refusals,
      RedactedFiles redacted,
      NetworkSetup network,
      EnforcementReport enforcement,
      Consumer<WriteGate> attachJournal) {
    try {
      Plan plan =
          refusals.addTo(network.addTo(redacted.addTo(resolved.plan(), resolved.backend())));
      plan = new Briefing(resolved).addTo(new RequestProgram(resolved).addTo(plan));
      plan = DockerSocket.addTo(plan, resolved);
      FilePolicy files = resolved.policy().files();
      if (files.rootFolder().isPresent()) {
        plan = RootMounts.addTo(plan, files.rootFolder().get(), files.rules(), network.sockets());
      }
      SandboxSpec spec =
          Backends.spec(
              resolved,
              command,
              plan,
              workspace.overlays(),
              sender,
              network.agents(),
              enforcement,
              attachJournal);
      StepTimer.done("make the plan");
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

  /** Replaces secrets with their placeholders, and adds what depends on the built sandbox. */
  private static Plan forCommands(
      ResolvedPolicy resolved, BuiltSandbox sandbox, SecretStore secrets, AuditLog log) {
    Plan built = NpmPrefix.addTo(sandbox.plan(), resolved.host());
    Plan plan =
        built
            .plus(List.of(), new RequestProgram(resolved).variables(built, sandbox.listeners()))
            .plus(List.of(), new Briefing(resolved).variables(built));
    SortedMap<String, Variable> concealed = new TreeMap<>(plan.variables());
    concealed.replaceAll(
        (_, old) -> new Variable(secrets.replaceWithPlaceholders(old.value()), old.rule()));
    return plan.withVariables(concealed)
        .plus(List.of(), secrets.variables())
        .with(Map.of("BERM_RUN", log.id()));
  }

  private static GrantContext grantContext(
      ResolvedPolicy resolved, BuiltSandbox sandbox, FileGrants paths) {
    return new GrantContext(
        resolved.host(),
        resolved.project(),
        resolved.backend().name(),
        paths::rules,
        sandbox.socketPlacement());
  }

  /** Lets other processes steer the run. The action that stops it may take its time. */
  public ControlServer listen(Runnable stop) {
    return ControlServer.start(
        resolved.host(),
        log,
        grants.ruleEditor(),
        grants.live(),
        grants.requests(),
        stop,
        diagnostics);
  }
}
