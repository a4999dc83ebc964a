package dev.berm.session;

import static java.util.Objects.requireNonNull;

import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.ExitStatus;
import dev.berm.backend.RunningSandbox;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.Fd;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.ProcessSettings;
import dev.berm.os.Signal;
import dev.berm.os.StepTimer;
import dev.berm.policy.agent.AgentLayout;
import dev.berm.policy.secret.SecretStore;
import dev.berm.session.control.ControlConnection;
import dev.berm.session.control.ControlServer;
import dev.berm.session.control.ForegroundClient;
import dev.berm.session.trace.Tracer;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One command that gets Berm's own standard streams, terminal and signals. */
public final class ForegroundCommand implements Workload {
  private static final long GRACE_SECONDS = 3;

  private final ResolvedPolicy resolved;
  private final List<String> given;
  private @Nullable ForegroundClient client;
  private volatile boolean stopped;

  public ForegroundCommand(ResolvedPolicy resolved, List<String> given) {
    this.resolved = resolved;
    this.given = given;
  }

  /** The workload of {@code berm run}. */
  public static Workload orDetached(ResolvedPolicy resolved, List<String> given) {
    ForegroundCommand command = new ForegroundCommand(resolved, given);
    return ProcessSettings.isToDetach() ? new DetachedCommand(command) : command;
  }

  @Override
  public List<String> command(SecretStore store) {
    List<String> command = given.stream().map(store::replaceWithPlaceholders).toList();
    for (AgentLayout agent : AgentLayout.among(resolved.policy().profiles())) {
      command = agent.complete(command);
    }
    return command;
  }

  @Override
  public ExitStatus run(Session session) throws IOException {
    LauncherPrefork.discard(); // the settings may have chosen another backend
    BuiltSandbox built = session.sandbox();
    try (ForegroundClient attached =
        new ForegroundClient(resolved.host(), built::kill, session.diagnostics())) {
      client = attached;
      boolean foreground = attached.attach(built, mayUseClipboard());
      RunningSandbox sandbox = start(session, attached.streams(), foreground);
      attached.listen(words -> ControlConnection.forward(words, sandbox.job()));
      try (ControlServer _ = session.listen(() -> stop(sandbox))) {
        return sandbox.await(attached::commandStopped);
      }
    }
  }

  boolean mayUseClipboard() {
    return resolved.policy().settings().switchedOn(PolicyKey.CLIPBOARD).isPresent();
  }

  /** Confines the sandbox, and starts the command in it. */
  RunningSandbox start(Session session, List<Fd> streams, boolean foreground) {
    ProcessSettings.raiseDescriptorLimit();
    ProcessSettings.forbidCoreDumps();
    RunningSandbox sandbox = session.sandbox().confine(streams);
    StepTimer.done("confine the sandbox");
    List<String> command = command(session.secrets());
    try {
      sandbox.job().start(session.plan(), command, streams, foreground);
      StepTimer.done("start the command");
      return sandbox;
    } catch (IOException e) {
      Optional<RuleSource> rule = session.tracer().flatMap(Tracer::startDenial);
      throw rule.isPresent()
          ? StartFailure.denied(command.getFirst(), rule.get())
          : StartFailure.explain(resolved, session.plan(), command.getFirst(), e);
    }
  }

  /** Asks the whole job to end, and kills what is left after a moment. */
  void stop(RunningSandbox sandbox) {
    stopped = true;
    sandbox.job().signal(Signal.TERM.number(), true);
    CompletableFuture.delayedExecutor(GRACE_SECONDS, TimeUnit.SECONDS).execute(sandbox::kill);
    if (client != null) {
      client.hurry();
    }
  }

  @Override
  public Runnable reraiseSignal(ExitStatus status) {
    return () -> requireNonNull(client).dieIfInterrupted(status);
  }

  @Override
  public boolean wasCutShort() {
    return stopped || (client != null && client.wasAskedToEnd());
  }
}
