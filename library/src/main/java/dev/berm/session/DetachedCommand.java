package dev.berm.session;

import dev.berm.audit.RunLog;
import dev.berm.backend.ExitStatus;
import dev.berm.backend.RunningSandbox;
import dev.berm.os.Signal;
import dev.berm.policy.secret.SecretStore;
import dev.berm.session.control.ControlServer;
import dev.berm.session.detach.Attachment;
import dev.berm.session.detach.DetachedRun;
import dev.berm.session.detach.DetachedTerminal;
import java.io.IOException;
import java.util.List;

/** One command with a terminal of its own, which goes on after the launcher has exited. */
final class DetachedCommand implements Workload {
  private final ForegroundCommand command;

  DetachedCommand(ForegroundCommand command) {
    this.command = command;
  }

  @Override
  public List<String> command(SecretStore store) {
    return command.command(store);
  }

  /** The launcher stays until the command has started, so it reports any failure before that. */
  @Override
  public ExitStatus run(Session session) throws IOException {
    String id = session.log().id();
    DetachedRun run = new DetachedRun(RunLog.of(session.resolved().host(), id));
    try (DetachedTerminal terminal =
        new DetachedTerminal(run, session.sandbox().terminal(), command.mayUseClipboard())) {
      RunningSandbox sandbox = command.start(session, terminal.streams(), true);
      Runnable stop = () -> command.stop(sandbox);
      List.of(Signal.HUP, Signal.INT, Signal.TERM).forEach(signal -> signal.handle(stop));
      Signal.QUIT.reset();
      try (ControlServer server = session.listen(stop)) {
        server.acceptCommands(terminal::serve);
        server.awaitSocket();
        session
            .diagnostics()
            .report(
                "the run goes on in the background; see it with: berm attach %s (leave with %s)"
                    .formatted(id, Attachment.DETACH_KEYS));
        terminal.detach();
        // No shell is there to continue a command that has stopped, as after Ctrl-Z.
        ExitStatus status = sandbox.await(_ -> sandbox.job().resume(true));
        terminal.end(session.diagnostics());
        server.awaitClients();
        return status;
      }
    }
  }

  @Override
  public boolean wasCutShort() {
    return command.wasCutShort();
  }
}
