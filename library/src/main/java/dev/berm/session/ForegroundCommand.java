package dev.berm.session;

import static java.util.Objects.requireNonNull;

import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.ExitStatus;
import dev.berm.backend.RunningSandbox;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.Fd;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.ProcessSettings;
import dev.berm.policy.agent.AgentLayout;
import dev.berm.policy.secret.SecretStore;
import dev.berm.session.control.ControlServer;
import dev.berm.session.terminal.Terminal;
import dev.berm.session.trace.Tracer;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One command that gets Berm's own standard streams, terminal and signals. */
public final class ForegroundCommand implements Workload {
  private final ResolvedPolicy setup;
  private final List<String> given;
  private @Nullable JobControl job;

  public ForegroundCommand(ResolvedPolicy setup, List<String> given) {
    this.setup = setup;
    this.given = given;
  }

  @Override
  public List<String> command(SecretStore store) {
    List<String> command = given.stream().map(store::conceal).toList();
    for (AgentLayout agent : AgentLayout.among(setup.policy().profiles())) {
      command = agent.complete(command);
    }
    return command;
  }

  @Override
  public ExitStatus run(Session services) throws IOException {
    BuiltSandbox built = services.sandbox();
    ProcessSettings.raiseDescriptorLimit();
    ProcessSettings.forbidCoreDumps();
    boolean clipboard = setup.policy().layers().switchedOn(PolicyKey.CLIPBOARD).isPresent();
    Terminal terminal = Terminal.isPresent() ? new Terminal(built.terminal(), clipboard) : null;
    try (terminal) {

      List<Fd> streams =
          terminal == null
              ? List.of(Fd.standard(0), Fd.standard(1), Fd.standard(2))
              : terminal.streams();
      RunningSandbox sandbox = built.confine(streams);
      JobControl control = new JobControl(sandbox, Optional.ofNullable(terminal));
      job = control;
      try (ControlServer _ = services.listen(control::end)) {
        return supervise(services, sandbox, streams, control);
      }
    } finally {
      if (terminal != null && terminal.hasRefusedClipboard()) {
        services
            .diagnostics()
            .report("refused the use of your clipboard; allow it with --clipboard");
      }
    }
  }

  private ExitStatus supervise(
      Session services, RunningSandbox sandbox, List<Fd> streams, JobControl control) {
    List<String> command = command(services.secrets());
    try {
      sandbox.job().start(services.plan(), command, streams, control.takeTerminal());
      control.commandStarted();
      return sandbox.await(control::commandStopped);
    } catch (IOException e) {
      Optional<RuleSource> rule = services.tracer().flatMap(Tracer::startDenial);
      throw rule.isPresent()
          ? StartFailure.denied(command.getFirst(), rule.get())
          : StartFailure.explain(setup, services.plan(), command.getFirst(), e);
    } finally {
      sandbox.kill();
    }
  }

  @Override
  public Runnable lastAct(ExitStatus status) {
    return requireNonNull(job).lastAct(status);
  }

  @Override
  public boolean wasCutShort() {
    return requireNonNull(job).wasCutShort();
  }
}
