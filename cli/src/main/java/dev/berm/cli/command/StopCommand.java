package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.session.control.RunControl;
import dev.berm.session.detach.DetachedRun;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** {@code berm stop}. */
record StopCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT);

  @Override
  public int run() {
    // A run that is named may have ended, since a script's clean-up must not fail for that.
    boolean named = !arguments.words().isEmpty();
    RunLog log =
        new RunSelector(host, arguments)
            .inRepository("stop [RUN]", one -> named || one.isRunning())
            .orElseThrow(() ->
                new BermException("this project has no live run; name one from: berm runs --all"));
    new RunControl(log).stopAndWait();
    DetachedRun detached = new DetachedRun(log);
    List<String> lastLines = detached.exists() ? detached.awaitLastLines() : List.of();
    Object status = log.exit().get("status");
    console.say(
        "run " + log.id() + (status == null ? " was killed" : " has ended with status " + status));
    lastLines.forEach(console::sayMore);
    return 0;
  }
}
