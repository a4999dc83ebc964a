package dev.berm.run;

import static java.util.Objects.requireNonNull;

import dev.berm.agent.Agent;
import dev.berm.backend.Ending;
import dev.berm.backend.Sandbox;
import dev.berm.control.ControlServer;
import dev.berm.secret.Vault;
import dev.berm.settings.Key;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Self;
import dev.berm.terminal.Terminal;
import dev.berm.trace.Tracer;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One command that gets Berm's own standard streams, terminal and signals. */
final class Foreground implements Occupant {
  private final Setup setup;
  private final List<String> given;
  private @Nullable JobControl job;

  Foreground(Setup setup, List<String> given) {
    this.setup = setup;
    this.given = given;
  }

  @Override
  public List<String> command(Vault vault) {
    List<String> command = given.stream().map(vault::conceal).toList();
    for (Agent agent : Agent.among(setup.policy().profiles())) {
      command = agent.complete(command);
    }
    return command;
  }

  @Override
  public Ending occupy(Site site) throws IOException {
    Sandbox sandbox = site.stage().sandbox();
    Self.raiseDescriptorLimit();
    Self.forbidCoreDumps();
    boolean clipboard = setup.policy().layers().switchedOn(Key.CLIPBOARD).isPresent();
    Terminal terminal =
        Terminal.isPresent() ? new Terminal(sandbox.job().terminal(), clipboard) : null;
    try (terminal) {
      JobControl control = new JobControl(sandbox, Optional.ofNullable(terminal));
      job = control;
      List<Fd> streams =
          terminal == null
              ? List.of(Fd.standard(0), Fd.standard(1), Fd.standard(2))
              : terminal.streams();
      try (ControlServer _ = site.listen(control::end)) {
        return supervise(site, streams, control);
      }
    } finally {
      if (terminal != null && terminal.hasRefusedClipboard()) {
        site.warn().accept("refused the use of your clipboard; allow it with --clipboard");
      }
    }
  }

  private Ending supervise(Site site, List<Fd> streams, JobControl control) {
    Sandbox sandbox = site.stage().sandbox();
    List<String> command = command(site.vault());
    try {
      sandbox.confine(streams);
      sandbox.job().start(site.plan(), command, streams, control.takeTerminal());
      control.commandStarted();
      return sandbox.await(control::commandStopped);
    } catch (IOException e) {
      Optional<Rule> rule = site.tracer().flatMap(Tracer::againstStart);
      throw rule.isPresent()
          ? StartFailure.denied(command.getFirst(), rule.get())
          : StartFailure.explain(setup, site.plan(), command.getFirst(), e);
    } finally {
      sandbox.kill();
    }
  }

  @Override
  public Runnable lastAct(Ending ending) {
    return requireNonNull(job).lastAct(ending);
  }

  @Override
  public boolean wasCutShort() {
    return requireNonNull(job).wasCutShort();
  }
}
