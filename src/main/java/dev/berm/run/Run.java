package dev.berm.run;

import dev.berm.BermException;
import dev.berm.agent.Agent;
import dev.berm.agent.AgentFolder;
import dev.berm.audit.AuditLog;
import dev.berm.audit.Redactor;
import dev.berm.backend.Ending;
import dev.berm.backend.Sandbox;
import dev.berm.control.ControlServer;
import dev.berm.mirror.Mirrors;
import dev.berm.network.Gateway;
import dev.berm.network.Steering;
import dev.berm.network.Traffic;
import dev.berm.secret.Vault;
import dev.berm.settings.KeptAnswers;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Self;
import dev.berm.terminal.Terminal;
import dev.berm.text.Json;
import dev.berm.trace.Tracer;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Runs one command confined, from the first audit record to the last. */
public final class Run {
  private static final long LOGIN_SYNC_NANOS = 2_000_000_000L;

  private final Setup setup;
  private final AuditLog log;
  private final Traffic traffic;
  private final List<AgentFolder> agents;
  private final Consumer<String> warn;

  private final Vault vault;
  private final boolean trace;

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
    Vault vault = Vault.open(setup.host(), setup.policy());
    List<String> command = given.stream().map(vault::conceal).toList();
    for (Agent agent : Agent.among(setup.policy().profiles())) {
      command = agent.complete(command);
    }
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
              command,
              "uid",
              Self.uid()));
      try (Keeping keeping = new Keeping(setup, log.id(), earlier)) {
        return new Run(setup, trace, vault, log, warn).execute(command, keeping);
      } catch (BermException e) {
        log.recordExit(Json.object("status", e.status(), "error", e.getMessage()));
        throw e;
      }
    }
  }

  private Outcome execute(List<String> command, Keeping keeping) {

    prepareAgents();
    Ending ending;
    JobControl job;
    Optional<Tracer> tracer = Optional.empty();
    Optional<Mirrors> mirrors = Optional.empty();
    try (Stage stage = Stage.build(setup, keeping.overlays())) {
      mirrors = Optional.of(stage.mirrors());
      keeping.begin(warn);
      stage.mirrors().start(log, warn);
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
      Self.raiseDescriptorLimit();
      Self.forbidCoreDumps();
      try (Gateway gateway =
              new Gateway(
                  stage.entrances(),
                  setup.policy().network(),
                  traffic,
                  stage.egress().outbound(vault, traffic));
          Terminal terminal = Terminal.isPresent() ? new Terminal(sandbox.terminal()) : null) {
        job = new JobControl(sandbox, stage.mirrors(), Optional.ofNullable(terminal));
        List<Fd> streams =
            terminal == null
                ? List.of(Fd.standard(0), Fd.standard(1), Fd.standard(2))
                : terminal.streams();
        Supplier<Steering> steering =
            () -> gateway.steering(new KeptAnswers(setup.host(), setup.project()));
        try (ControlServer _ = ControlServer.start(setup.host(), log, steering, job::end, warn)) {
          ending = supervise(stage, command, streams, job, tracer);
        }
      }
    } catch (IOException e) {
      throw new BermException(
          "connect the sandbox to the terminal and the gateway",
          e,
          "close some programs, then run: berm doctor");
    } finally {
      if (mirrors.isEmpty()) {
        keeping.abandon(); // no sandbox was built
      } else {
        keeping.finish(log, warn);
        mirrors.get().finish();
      }
    }
    finishAgents();
    List<Limit> reached =
        setup.policy().limits().stream()
            .filter(limit -> ending.limits().contains(limit.key()))
            .toList();
    log.recordExit(
        Json.object(
            "status", ending.status(),
            "signal", ending.signal() == 0 ? null : ending.signal(),
            "limits",
                reached.isEmpty()
                    ? null
                    : reached.stream().map(limit -> limit.key().word()).toList()));
    return new Outcome(
        log.id(),
        ending.status(),
        reached,
        traffic.refusals(),
        traffic.failures(),
        tracer.isEmpty() ? List.of() : tracer.get().summary(log.id(), ending.status() != 0),
        job.lastAct(ending),
        job.wasCutShort());
  }

  private Ending supervise(
      Stage stage,
      List<String> command,
      List<Fd> streams,
      JobControl job,
      Optional<Tracer> tracer) {
    Sandbox sandbox = stage.sandbox();
    try {
      sandbox.confine(streams);
      sandbox.start(
          stage.plan().mapVariables(vault::conceal).with(Map.of("BERM_RUN", log.id())),
          command,
          streams,
          job.takeTerminal());
      job.commandStarted();
      return sandbox.await(job::commandStopped);
    } catch (IOException e) {
      Optional<Rule> rule = tracer.flatMap(Tracer::againstStart);
      if (rule.isPresent()) {
        throw new BermException(
            StartFailure.CANNOT_EXECUTE,
            "refused to run "
                + command.getFirst()
                + ": "
                + rule.get()
                + "; to allow it, remove that rule");
      }
      throw StartFailure.explain(setup, stage.plan(), command.getFirst(), e);
    } finally {
      sandbox.kill();
      tracer.ifPresent(Tracer::close);
    }
  }

  private void prepareAgents() {
    for (AgentFolder agent : agents) {
      try {
        agent.prepare(vault::conceal);
      } catch (IOException e) {
        throw new BermException(
            "copy the login and settings of " + agent.agent().name(),
            e,
            "check the permissions in " + agent.mount().path());
      }
      Thread.ofPlatform().daemon().start(() -> keepLoginFresh(agent));
    }
  }

  private static void keepLoginFresh(AgentFolder agent) {
    for (boolean working = true; working; ) {
      LockSupport.parkNanos(LOGIN_SYNC_NANOS);
      try {
        agent.syncLogin();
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
            "cannot copy the conversations and login to "
                + agent.mount().path()
                + ": "
                + BermException.reason(e)
                + "; the next run tries again");
      }
    }
  }
}
