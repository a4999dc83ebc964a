package dev.berm.session;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.Redactor;
import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.ExitStatus;
import dev.berm.backend.WriteGate;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.network.NetworkAudit;
import dev.berm.network.SandboxNetwork;
import dev.berm.os.Diagnostics;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.agent.AgentSecrets;
import dev.berm.policy.secret.SecretStore;
import dev.berm.session.trace.Tracer;
import dev.berm.state.Json;
import dev.berm.workspace.gate.GateSession;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.journal.Checkpoint;
import dev.berm.workspace.journal.JournalSession;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The life of one sandbox, from the first audit record to the last. */
public final class Session {
  private static final long LOGIN_SYNC_NANOS = 2_000_000_000L;

  private final ResolvedPolicy setup;
  private final AuditLog log;
  private final NetworkAudit audit;
  private final List<AgentFolder> agents;
  private final Diagnostics diagnostics;

  private final SecretStore store;
  private final boolean trace;
  private volatile boolean over;

  private Session(
      ResolvedPolicy setup,
      boolean trace,
      SecretStore store,
      AuditLog log,
      Diagnostics diagnostics) {
    this.setup = setup;
    this.store = store;
    this.trace = trace;
    this.log = log;
    this.audit = new NetworkAudit(log);
    this.agents = setup.agentFolders();
    this.diagnostics = diagnostics;
  }

  /** The command gets Berm's own standard streams, and continues on any earlier held changes. */
  public static RunResult execute(
      ResolvedPolicy setup,
      List<String> given,
      Optional<String> earlier,
      boolean trace,
      Diagnostics diagnostics) {
    return execute(setup, new ForegroundCommand(setup, given), earlier, trace, diagnostics);
  }

  public static RunResult execute(
      ResolvedPolicy setup,
      Workload workload,
      Optional<String> earlier,
      boolean trace,
      Diagnostics diagnostics) {
    AgentSecrets stored = setup.agentSecrets();
    SecretStore store =
        SecretStore.open(
            setup.host(),
            setup.policy(),
            setup.supplies().tokens(),
            stored.sources(),
            stored.logins());
    Map<String, String> variables = new HashMap<>(setup.host().variables());
    setup
        .policy()
        .layers()
        .all(PolicyKey.SET)
        .forEach(set ->
            variables.put(
                set.value().substring(0, set.value().indexOf('=')),
                set.value().substring(set.value().indexOf('=') + 1)));
    try (AuditLog log = AuditLog.create(setup.host(), new Redactor(store::conceal, variables))) {
      log.record(
          "start",
          Json.object(
              "run",
              log.id(),
              "project",
              setup.project().root(),
              "command",
              workload.command(store),
              "uid",
              CurrentProcess.uid()));
      try (WorkspaceSession session = new WorkspaceSession(setup, log.id(), earlier)) {
        return new Session(setup, trace, store, log, diagnostics).execute(workload, session);
      } catch (BermException e) {
        log.recordExit(Json.object("status", e.status(), "error", e.getMessage()));
        throw e;
      }
    }
  }

  private RunResult execute(Workload workload, WorkspaceSession session) {
    ExitStatus status;
    Optional<Tracer> tracer = Optional.empty();
    Optional<JournalSession> recording;
    Optional<Checkpoint> checkpoint = Optional.empty();
    Optional<String> compared;
    boolean built = false;
    forAgents(AgentFolder::migrate);
    session.holdHome(agents);
    forAgents(agent -> agent.prepare(store::conceal));
    try (PreparedSandbox stage = PreparedSandbox.build(setup, session.overlays(), trace)) {
      built = true;
      setup.supplies().furnish(stage.plan().privateHome(), diagnostics);
      setup.agentSecrets().furnish(stage.plan().privateHome(), store::conceal);
      agents.forEach(agent -> Thread.ofPlatform().daemon().start(() -> keepLoginFresh(agent)));

      BuiltSandbox sandbox = stage.sandbox();
      log.onFailure(sandbox::kill);
      log.record("plan", stage.describe(setup));
      stage.warnings().forEach(diagnostics::report);
      audit.onRefusal(stage.refusals()::add);
      if (trace || !setup.policy().commands().isEmpty()) {
        tracer =
            Optional.of(
                new Tracer(
                    setup.policy(),
                    stage.plan(),
                    setup.host().home(),
                    trace,
                    log,
                    store,
                    stage.refusals()));
        sandbox.intercept(tracer.get());
      }
      checkpoint = takeCheckpoint(stage, workload);
      Plan plan =
          stage
              .plan()
              .mapVariables(store::conceal)
              .plus(List.of(), store.variables())
              .with(Map.of("BERM_RUN", log.id()));
      try (HiddenFiles hidden =
              HiddenFiles.start(
                  setup.project(),
                  setup.policy().files(),
                  stage.plan(),
                  sandbox.liveMounts(),
                  diagnostics);
          JournalSession journal = startJournal(stage, workload);
          GateSession gate = startJudge(stage, hidden, Optional.ofNullable(journal));
          SandboxNetwork gateway = stage.egress().start(stage.entrances(), store, audit)) {
        stage.redacted().follow(hidden, sandbox.liveMounts(), diagnostics);
        recording = Optional.ofNullable(journal);
        status =
            workload.occupy(
                new SessionServices(
                    setup,
                    stage,
                    plan,
                    log,
                    store,
                    audit,
                    gateway,
                    tracer,
                    Optional.ofNullable(gate),
                    hidden,
                    diagnostics));
      } finally {
        tracer.ifPresent(Tracer::close);
      }
    } catch (IOException e) {
      throw new BermException(
          "connect the sandbox to the terminal and the gateway",
          e,
          "close some programs, then run: berm doctor");
    } finally {
      over = true;
      compared = checkpoint.flatMap(taken -> taken.conclude(setup.host(), diagnostics));
      if (built) {
        session.finish(log, diagnostics);
      } else {
        session.abandon();
      }
    }
    finishAgents();
    Optional<String> changed =
        recording.flatMap(JournalSession::conclude).or(() -> compared).or(session::applied);
    List<Limit> reached =
        setup.policy().limits().stream()
            .filter(limit -> status.limits().contains(limit.kind()))
            .toList();
    log.recordExit(
        Json.object(
            "status",
            status.status(),
            "signal",
            status.signal() == 0 ? null : status.signal(),
            "changed",
            changed.orElse(null),
            "limits",
            reached.isEmpty()
                ? null
                : reached.stream().map(limit -> limit.kind().word()).toList()));
    return new RunResult(
        log.id(),
        status.status(),
        reached,
        audit.refusals(),
        audit.failures(),
        tracer.isEmpty() ? List.of() : tracer.get().summary(log.id(), status.status() != 0),
        changed,
        workload.lastAct(status),
        workload.wasCutShort());
  }

  private Optional<Checkpoint> takeCheckpoint(PreparedSandbox stage, Workload workload) {
    return Optional.of(stage.plan())
        .filter(plan -> Checkpoint.isNeeded(setup.project(), plan))
        .map(plan ->
            Checkpoint.take(
                setup.project(),
                plan,
                setup.policy().files().git(),
                log.id(),
                log.redact(workload.command(store)),
                diagnostics));
  }

  /** A hosted sandbox's files are nobody's work but its own. */
  private @Nullable JournalSession startJournal(PreparedSandbox stage, Workload workload) {
    Optional<WriteGate> gate = stage.sandbox().gate();
    return gate.isEmpty() || !gate.get().table().hasGatedRoots() || setup.project().isHosted()
        ? null
        : new JournalSession(
            setup.host(),
            setup.project(),
            setup.policy().files(),
            gate.get(),
            workload.command(store),
            log,
            diagnostics);
  }

  private @Nullable GateSession startJudge(
      PreparedSandbox stage, HiddenFiles hidden, Optional<JournalSession> journal)
      throws IOException {
    BuiltSandbox sandbox = stage.sandbox();
    return sandbox.gate().isEmpty()
        ? null
        : new GateSession(
            setup.host(),
            setup.project(),
            setup.policy().files(),
            stage.plan(),
            sandbox.gate().get(),
            sandbox.liveMounts(),
            hidden,
            stage.redacted(),
            journal.map(JournalSession::recorder),
            log,
            stage.refusals(),
            diagnostics);
  }

  private interface AgentWork {
    void perform(AgentFolder agent) throws IOException;
  }

  private void forAgents(AgentWork work) {
    for (AgentFolder agent : agents) {
      try {
        work.perform(agent);
      } catch (IOException e) {
        throw new BermException(
            "copy the login and settings of " + agent.agent().name(),
            e,
            "check the permissions in " + agent.mount().path());
      }
    }
  }

  private void keepLoginFresh(AgentFolder agent) {
    for (boolean working = true; working; ) {
      LockSupport.parkNanos(LOGIN_SYNC_NANOS);
      try {
        working = !over;
        if (working) {
          agent.syncLogin();
        }
      } catch (IOException | BermException e) {
        working = false; // the last attempt, after the run, tells the user
      }
    }
  }

  private void finishAgents() {
    for (AgentFolder agent : agents) {
      try {
        agent.finish();
      } catch (IOException e) {
        diagnostics.report(
            "cannot copy the conversations to "
                + agent.mount().path()
                + ": "
                + BermException.reason(e)
                + "; the next run tries again");
      }
    }
  }
}
