package dev.berm.run;

import dev.berm.BermException;
import dev.berm.agent.AgentFolder;
import dev.berm.agent.AgentSecrets;
import dev.berm.audit.AuditLog;
import dev.berm.audit.Redactor;
import dev.berm.backend.Ending;
import dev.berm.backend.Sandbox;
import dev.berm.backend.WriteGate;
import dev.berm.gate.GateSession;
import dev.berm.hidden.HiddenFiles;
import dev.berm.journal.Checkpoint;
import dev.berm.journal.Recording;
import dev.berm.network.Gateway;
import dev.berm.network.Traffic;
import dev.berm.plan.Plan;
import dev.berm.secret.Vault;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.sys.Self;
import dev.berm.text.Json;
import dev.berm.trace.Tracer;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The life of one sandbox, from the first audit record to the last. */
public final class Run {
  private static final long LOGIN_SYNC_NANOS = 2_000_000_000L;

  private final Setup setup;
  private final AuditLog log;
  private final Traffic traffic;
  private final List<AgentFolder> agents;
  private final Consumer<String> warn;

  private final Vault vault;
  private final boolean trace;
  private volatile boolean over;

  private Run(Setup setup, boolean trace, Vault vault, AuditLog log, Consumer<String> warn) {
    this.setup = setup;
    this.vault = vault;
    this.trace = trace;
    this.log = log;
    this.traffic = new Traffic(log);
    this.agents = setup.agentFolders();
    this.warn = warn;
  }

  /** The command gets Berm's own standard streams, and continues on any earlier held changes. */
  public static Outcome execute(
      Setup setup,
      List<String> given,
      Optional<String> earlier,
      boolean trace,
      Consumer<String> warn) {
    return execute(setup, new Foreground(setup, given), earlier, trace, warn);
  }

  public static Outcome execute(
      Setup setup,
      Occupant occupant,
      Optional<String> earlier,
      boolean trace,
      Consumer<String> warn) {
    AgentSecrets stored = setup.agentSecrets();
    Vault vault =
        Vault.open(
            setup.host(),
            setup.policy(),
            setup.supplies().tokens(),
            stored.sources(),
            stored.logins());
    Map<String, String> variables = new HashMap<>(setup.host().variables());
    setup
        .policy()
        .layers()
        .all(Key.SET)
        .forEach(set ->
            variables.put(
                set.value().substring(0, set.value().indexOf('=')),
                set.value().substring(set.value().indexOf('=') + 1)));
    try (AuditLog log = AuditLog.create(setup.host(), new Redactor(vault::conceal, variables))) {
      log.record(
          "start",
          Json.object(
              "run",
              log.id(),
              "project",
              setup.project().root(),
              "command",
              occupant.command(vault),
              "uid",
              Self.uid()));
      try (Keeping keeping = new Keeping(setup, log.id(), earlier)) {
        return new Run(setup, trace, vault, log, warn).execute(occupant, keeping);
      } catch (BermException e) {
        log.recordExit(Json.object("status", e.status(), "error", e.getMessage()));
        throw e;
      }
    }
  }

  private Outcome execute(Occupant occupant, Keeping keeping) {
    Ending ending;
    Optional<Tracer> tracer = Optional.empty();
    Optional<Recording> recording;
    Optional<Checkpoint> checkpoint = Optional.empty();
    Optional<String> compared;
    boolean built = false;
    forAgents(AgentFolder::migrate);
    keeping.holdHome(agents);
    forAgents(agent -> agent.prepare(vault::conceal));
    try (Stage stage = Stage.build(setup, keeping.overlays(), trace)) {
      built = true;
      setup.supplies().furnish(stage.plan().project().privateHome(), warn);
      setup.agentSecrets().furnish(stage.plan().project().privateHome(), vault::conceal);
      agents.forEach(agent -> Thread.ofPlatform().daemon().start(() -> keepLoginFresh(agent)));

      Sandbox sandbox = stage.sandbox();
      log.onFailure(sandbox::kill);
      log.record("plan", stage.describe());
      stage.warnings().forEach(warn);
      traffic.onRefusal(stage.refusals()::add);
      if (trace || !setup.policy().commands().isEmpty()) {
        tracer =
            Optional.of(
                new Tracer(stage.plan(), setup.host().home(), trace, log, vault, stage.refusals()));
        sandbox.intercept(tracer.get());
      }
      checkpoint = takeCheckpoint(stage, occupant);
      Plan plan =
          stage
              .plan()
              .mapVariables(vault::conceal)
              .plus(List.of(), vault.variables())
              .with(Map.of("BERM_RUN", log.id()));
      try (HiddenFiles hidden = HiddenFiles.start(stage.plan(), sandbox.liveMounts(), warn);
          Recording journal = startJournal(stage, occupant);
          GateSession gate = startJudge(stage, hidden, Optional.ofNullable(journal));
          Gateway gateway =
              new Gateway(
                  stage.entrances(),
                  setup.policy().network(),
                  traffic,
                  stage.egress().outbound(vault, traffic))) {
        stage.redacted().follow(hidden, sandbox.liveMounts(), warn);
        recording = Optional.ofNullable(journal);
        ending =
            occupant.occupy(
                new Site(
                    setup,
                    stage,
                    plan,
                    log,
                    vault,
                    traffic,
                    gateway,
                    tracer,
                    Optional.ofNullable(gate),
                    hidden,
                    warn));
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
      compared = checkpoint.flatMap(taken -> taken.conclude(setup.host(), warn));
      if (built) {
        keeping.finish(log, warn);
      } else {
        keeping.abandon();
      }
    }
    finishAgents();
    Optional<String> changed =
        recording.flatMap(Recording::conclude).or(() -> compared).or(keeping::applied);
    List<Limit> reached =
        setup.policy().limits().stream()
            .filter(limit -> ending.limits().contains(limit.key()))
            .toList();
    log.recordExit(
        Json.object(
            "status",
            ending.status(),
            "signal",
            ending.signal() == 0 ? null : ending.signal(),
            "changed",
            changed.orElse(null),
            "limits",
            reached.isEmpty() ? null : reached.stream().map(limit -> limit.key().word()).toList()));
    return new Outcome(
        log.id(),
        ending.status(),
        reached,
        traffic.refusals(),
        traffic.failures(),
        tracer.isEmpty() ? List.of() : tracer.get().summary(log.id(), ending.status() != 0),
        changed,
        occupant.lastAct(ending),
        occupant.wasCutShort());
  }

  private Optional<Checkpoint> takeCheckpoint(Stage stage, Occupant occupant) {
    return Optional.of(stage.plan())
        .filter(plan -> Checkpoint.serves(setup.project(), plan))
        .map(plan ->
            Checkpoint.take(
                setup.project(), plan, log.id(), log.redact(occupant.command(vault)), warn));
  }

  /** A hosted sandbox's files are nobody's work but its own. */
  private @Nullable Recording startJournal(Stage stage, Occupant occupant) {
    Optional<WriteGate> gate = stage.sandbox().gate();
    return gate.isEmpty() || !gate.get().table().hasGatedRoots() || setup.project().isHosted()
        ? null
        : new Recording(setup.host(), stage.plan(), gate.get(), occupant.command(vault), log, warn);
  }

  private @Nullable GateSession startJudge(
      Stage stage, HiddenFiles hidden, Optional<Recording> journal) throws IOException {
    Sandbox sandbox = stage.sandbox();
    return sandbox.gate().isEmpty()
        ? null
        : new GateSession(
            setup.host(),
            stage.plan(),
            sandbox.gate().get(),
            sandbox.liveMounts(),
            hidden,
            stage.redacted(),
            journal.map(Recording::recorder),
            log,
            stage.refusals(),
            warn);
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
        warn.accept(
            "cannot copy the conversations to "
                + agent.mount().path()
                + ": "
                + BermException.reason(e)
                + "; the next run tries again");
      }
    }
  }
}
