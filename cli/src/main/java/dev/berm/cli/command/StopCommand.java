package dev.berm.cli.command;

import dev.berm.audit.RunLog;
import dev.berm.session.control.RunControl;
import dev.berm.session.detach.DetachedRun;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Optional;

/** {@code berm stop}. */
record StopCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT);

  @Override
  public int run() {
    RunSelector selector = new RunSelector(host, arguments);
    List<String> words = arguments.words(0, 1, "stop [RUN]");
    RunLog log =
        words.isEmpty()
            ? RunLog.of(host, selector.live(Optional.empty()).id())
            : selector.named(words.getFirst());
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
